use super::*;

#[test]
fn only_text_that_is_known_to_be_harmless_is_no_remark() {
    let harmless = "Portable film.|AP erect.|No change.|No comparison available.|Normal chest.|No free air.|\
        The soft tissues are unremarkable.|Mild scoliosis.|Compared with 5 March 2024.|Comparison: none.|\
        Discussed with Dr Okafor at 14:05.|The trachea is central.|Pneumothorax: none.|Good inspiration";
    let unread = "The paraspinal line is displaced.|The lungs are not clear.|The right lung is absent.|\
        Portable film showing a sail sign.|The trachea is not central.|History: whiteness on the left.|\
        No lung markings at the apex.|Worse.|CT is recommended.|The heart is globular.|Затемнение справа.|\
        No effusion, but the fissure bulges.|The left hemidiaphragm is not seen.|Breast mass.|\
        Mild scoliosis with a paraspinal bulge.|No change in the bulge.|The heart is not normal.";
    let wrong = harmless.split('|').filter(|text| !LANGUAGE.remarks(text).is_empty());
    let wrong = wrong.chain(unread.split('|').filter(|text| LANGUAGE.remarks(text).is_empty()));
    assert_eq!(wrong.collect::<Vec<_>>(), [""; 0]);

    let remarks = LANGUAGE.remarks("Portable film. Miliary pattern, suspicious for tuberculosis.");
    assert_eq!(remarks.len(), 1);
    assert_eq!(remarks[0].raises, ["lung_opacity", "tuberculosis"]);
}
