//! Dates and ages as units and anonymisers write them.

use dicom_core::chrono::{Datelike, NaiveDate};

/// Anything older comes from a placeholder.
const OLDEST_YEARS: f32 = 115.0;
const FIRST_BIRTH_YEAR: i32 = 1905;
/// No radiograph was digital before this.
const FIRST_STUDY_YEAR: i32 = 1980;
const LAST_YEAR: i32 = 2200;
const DAYS_A_YEAR: f32 = 365.25;

/// `20190304`, `2019-03-04`, `04.03.2019` and the like, with or without a time after it. `None`
/// where the day could be the month, as in `04/03/2019`.
pub fn parse_date(text: &str) -> Option<NaiveDate> {
    let numbers: Vec<&str> = text.split(|letter: char| !letter.is_ascii_digit()).collect();
    let date = |year: &str, month: &str, day: &str| {
        NaiveDate::from_ymd_opt(year.parse().ok()?, month.parse().ok()?, day.parse().ok()?)
    };
    match numbers[..] {
        [all, ..] if all.len() >= 8 => date(&all[..4], &all[4..6], &all[6..8]),
        [year, month, day, ..] if year.len() == 4 => date(year, month, day),
        [day, month, year, ..] if year.len() == 4 && text.contains('.') => date(year, month, day),
        [a, b, year, ..] if year.len() == 4 => match (date(year, a, b), date(year, b, a)) {
            (Some(one), Some(other)) => (one == other).then_some(one),
            (one, other) => one.or(other),
        },
        _ => None,
    }
}

/// As YYYY-MM-DD, or as the year or the month where no more is given. `None` for a placeholder too.
pub fn known_birth_date(text: &str) -> Option<String> {
    let (rest, length) = match text.len() {
        4 => ("-07-01", 4),
        7 => ("-15", 7),
        _ => ("", 10),
    };
    let date = parse_date(&format!("{text}{rest}")).filter(is_real_birth)?;
    date.to_string().get(..length).map(Into::into)
}

fn is_real_birth(date: &NaiveDate) -> bool {
    let is_epoch = (date.year(), date.ordinal()) == (1970, 1);
    (FIRST_BIRTH_YEAR..LAST_YEAR).contains(&date.year()) && !is_epoch
}

/// The middle of the year in a date of which only that is clear. It still tells a child.
fn roughly(text: &str) -> Option<NaiveDate> {
    let mut numbers = text.split(|letter: char| !letter.is_ascii_digit());
    let digits = numbers.find(|digits| digits.len() >= 4)?;
    // As in 04032019.
    let years = [&digits[..4], &digits[digits.len() - 4..]].map(|year| year.parse().unwrap_or(0));
    let year = years.into_iter().find(|year| (1900..2100).contains(year))?;
    NaiveDate::from_ymd_opt(year, 7, 1)
}

/// In years, from `047Y`, `62`, `7 YRS`, `18 months` and the like. Anonymisers write an age of
/// zero, so only the dates can vouch for one.
pub fn stated_age(text: &str) -> Option<f32> {
    let mut rest = text.trim();
    let mut years = 0.0;
    while !rest.is_empty() {
        let (number, after) =
            rest.split_at(rest.find(|c| !matches!(c, '0'..='9' | '.' | ',')).unwrap_or(rest.len()));
        let (unit, after) =
            after.split_at(after.find(|c: char| c.is_ascii_digit()).unwrap_or(after.len()));
        let unit = unit.trim_start_matches([' ', '-']).to_ascii_uppercase();
        // The first letters of the English, French, German and Spanish words.
        let in_a_year = match unit.as_bytes() {
            [b'D' | b'T', ..] | [b'J', b'O', ..] => DAYS_A_YEAR,
            [] | [b'Y' | b'A' | b'J', ..] => 1.0,
            [b'M', ..] => 12.0,
            [b'W' | b'S', ..] => DAYS_A_YEAR / 7.0,
            [b'H', ..] => DAYS_A_YEAR * 24.0,
            _ => return None,
        };
        years += number.replace(',', ".").parse::<f32>().ok()? / in_a_year;
        rest = after;
    }
    (years > 0.0 && years <= OLDEST_YEARS).then_some(years)
}

/// In years, unless either date is a placeholder.
pub fn age_between(birth: &str, study: &str) -> Option<f32> {
    let date = |text| parse_date(text).or_else(|| roughly(text));
    let (birth, study) = (date(birth).filter(is_real_birth)?, date(study)?);
    // A newborn is imaged on the day of its birth, but so is everyone whose dates were all set to
    // the start of a decade or of this century.
    let is_round = study.ordinal() == 1 && (study.year() % 10 == 0 || study.year() <= 2001);
    if study.year() < FIRST_STUDY_YEAR || (birth == study && is_round) {
        return None;
    }
    let birthdays = study.years_since(birth)? as f32;
    // Leap days must not move anyone across a birthday.
    let years =
        ((study - birth).num_days() as f32 / DAYS_A_YEAR).clamp(birthdays, birthdays + 0.999);
    (years <= OLDEST_YEARS).then_some(years)
}
