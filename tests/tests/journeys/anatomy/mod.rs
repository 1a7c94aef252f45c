mod drafting;
mod training;
