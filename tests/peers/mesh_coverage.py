"""How much of what IU's coders recorded can be typed as findings, in full.

usage: mesh_coverage.py NLMCXR_reports.tgz PLAINFILM

The mapping from MeSH below is model-labelled. A term counts only if every one of its qualifiers
becomes a modifier or is already part of the finding's meaning, and `describe` accepts the result.
"""

import json
import subprocess
import sys
import tarfile
from xml.etree import ElementTree

# A heading and the qualifiers that it needs, then what is typed. The first that fits is taken.
FINDINGS = """
heart_failure heart_failure; tuberculosis tuberculosis; volume_loss volume_loss
hypertension,_pulmonary enlarged_pulmonary_arteries; lung/azygos_lobe azygos_lobe
lung,_hyperlucent hyperlucency; thickening/bronchi bronchial_thickening
aorta/enlarged dilated_aorta; aorta,_thoracic/enlarged dilated_aorta
calcinosis/blood_vessels vascular_calcification; bone_and_bones/degenerative degenerative_skeleton
implanted_medical_device/aortic_valve surgical_changes:valve:aortic
implanted_medical_device/mitral_valve surgical_changes:valve:mitral
hyperostosis,_diffuse_idiopathic_skeletal degenerative_spine:dish
arthritis/spine degenerative_spine; arthritis/cervical_vertebrae degenerative_spine:cervical
arthritis/thoracic_vertebrae degenerative_spine:thoracic; arthritis/shoulder arthritis
arthritis degenerative_skeleton; cervical_vertebrae/degenerative degenerative_spine:cervical
lung/lymph_nodes/enlarged lymphadenopathy; mediastinum/lymph_nodes/enlarged lymphadenopathy:mediastinal
lymph_nodes/enlarged lymphadenopathy; cicatrix/pleura pleural_other
sulcus/blunted blunted_costophrenic_angle; cardiac_shadow/borderline cardiomegaly:borderline
deformity/humerus bone_deformity:humerus; deformity/spine vertebral_deformity
density/retrocardiac lung_opacity:retrocardiac; calcified_granuloma/mediastinum calcified_lymph_nodes:mediastinal
lung/hypoinflation low_lung_volumes; lung/hyperdistention hyperinflation
lung/hilum/prominent hilar_enlargement; lung/hilum/enlarged hilar_enlargement
lung/interstitial/prominent lung_opacity:interstitial
opacity lung_opacity; infiltrate lung_opacity; density/lung lung_opacity
airspace_disease lung_opacity:airspace; markings/interstitial lung_opacity:interstitial
markings/bronchovascular bronchovascular_crowding
cardiomegaly cardiomegaly; cardiac_shadow/enlarged cardiomegaly
calcinosis/aorta aortic_calcification; calcinosis/aorta,_thoracic aortic_calcification
atherosclerosis/aorta aortic_calcification; atherosclerosis/aorta,_thoracic aortic_calcification
calcinosis/lymph_nodes calcified_lymph_nodes; calcinosis/hilum calcified_lymph_nodes:hilar
calcinosis/mediastinum calcified_lymph_nodes:mediastinal; calcinosis/lung calcified_granuloma
calcinosis/paratracheal calcified_lymph_nodes:paratracheal; atherosclerosis vascular_calcification
calcified_granuloma calcified_granuloma; granuloma calcified_granuloma
granulomatous_disease granulomatous_disease; pulmonary_atelectasis atelectasis
thoracic_vertebrae/degenerative degenerative_spine:thoracic; spine/degenerative degenerative_spine
lumbar_vertebrae/degenerative degenerative_spine:lumbar; spondylosis degenerative_spine
osteophyte degenerative_spine:osteophytes; shoulder/degenerative arthritis
cicatrix scarring; pulmonary_fibrosis fibrosis; lung_diseases,_interstitial fibrosis
pleural_effusion pleural_effusion; pneumothorax pneumothorax; thickening/pleura pleural_other
aorta/tortuous tortuous_aorta; aorta,_thoracic/tortuous tortuous_aorta
aortic_aneurysm aortic_aneurysm; diaphragm/elevated elevated_diaphragm
diaphragmatic_eventration elevated_diaphragm:eventration; diaphragm/flattened flattened_diaphragm
catheters,_indwelling support_devices:catheter; implanted_medical_device support_devices
medical_device support_devices; tube,_inserted/trachea,_carina support_devices:above_carina
tube,_inserted support_devices
deformity/thoracic_vertebrae vertebral_deformity:thoracic
deformity/lumbar_vertebrae vertebral_deformity:lumbar; deformity/ribs bone_deformity:rib
deformity/clavicle bone_deformity:clavicle; scoliosis scoliosis; kyphosis kyphosis
nodule lung_lesion:nodule; mass/lung lung_lesion:mass; cavitation cavity; blister bullae
surgical_instruments surgical_changes:clips; spinal_fusion surgical_changes:spinal_fusion
sutures surgical_changes:sutures; stents surgical_changes:stent
mastectomy surgical_changes:mastectomy; pneumonectomy surgical_changes:lung_resection
breast_implants surgical_changes:breast_implants; fractures,_bone fracture
costophrenic_angle/blunted blunted_costophrenic_angle
technical_quality_of_image_unsatisfactory limited_technique
pulmonary_congestion vascular_congestion; pulmonary_edema edema; pneumonia pneumonia
emphysema hyperinflation:emphysema; pulmonary_emphysema hyperinflation:emphysema
pulmonary_disease,_chronic_obstructive hyperinflation:copd; hernia,_hiatal hiatal_hernia
consolidation consolidation; foreign_bodies foreign_body; bone_diseases,_metabolic osteopenia
osteoporosis osteopenia; mediastinum/prominent enlarged_cardiomediastinum
mediastinum/enlarged enlarged_cardiomediastinum; epicardial_fat epicardial_fat
pulmonary_artery/prominent enlarged_pulmonary_arteries
pulmonary_artery/enlarged enlarged_pulmonary_arteries; shift/mediastinum mediastinal_shift
pericardial_effusion pericardial_effusion; subcutaneous_emphysema subcutaneous_emphysema
bronchiectasis bronchiectasis; funnel_chest pectus:excavatum; pectus_carinatum pectus:carinatum
pneumoperitoneum pneumoperitoneum; mediastinal_emphysema pneumomediastinum
"""
# A qualifier whose word is not the modifier's own.
MODIFIERS = {
    "small": "mild",
    "large": "severe",
    "base": "lower",
    "apex": "apical",
    "hilum": "hilar",
    "mediastinum": "mediastinal",
    "pulmonary_alveoli": "airspace",
    "ribs": "rib",
    "healed": "old",
    "thoracic_vertebrae": "thoracic",
    "lumbar_vertebrae": "lumbar",
    "cervical_vertebrae": "cervical",
}
OF_ONE_FINDING = {
    "scoliosis": {"left": "convex_left", "right": "convex_right"},
    "fracture": {"thoracic_vertebrae": "vertebra", "chronic": "old"},
    "mediastinal_shift": {"left": "to_left", "right": "to_right"},
    "calcified_lymph_nodes": {"trachea,_carina": "subcarinal"},
    "surgical_changes": {"aorta": "aortic", "coronary_vessels": "coronary"},
    "support_devices": {"abdomen": "below_diaphragm"},
    "bone_deformity": {"healed": "chronic"},
}
# Qualifiers that add nothing to a finding. "Lung" and "thorax" add nothing to any.
IMPLIED = {
    "degenerative_spine": {"degenerative", "spine"},
    "lung_opacity": {"prominent"},
    "bronchovascular_crowding": {"prominent"},
    "epicardial_fat": {"prominent"},
    "granulomatous_disease": {"chronic"},
    "hyperinflation": {"bilateral", "chronic"},
    "low_lung_volumes": {"bilateral"},
    "blunted_costophrenic_angle": {"sulcus"},
    "fibrosis": {"interstitial"},
    "osteopenia": {"diffuse"},
    "hiatal_hernia": {"retrocardiac"},
    "calcified_granuloma": {"round"},
}


def typed(term: list[str]) -> str | None:
    for entry in FINDINGS.replace("\n", ";").split(";"):
        if not entry.strip():
            continue
        pattern, edit = entry.split()
        needed = pattern.split("/")
        if term[0] == needed[0] and set(needed) <= set(term):
            finding, *modifiers = edit.split(":")
            names = MODIFIERS | OF_ONE_FINDING.get(finding, {})
            left = set(term) - set(needed) - IMPLIED.get(finding, set()) - {"lung", "thorax"}
            if "scattered" in left:
                left.discard("multiple")
            modifiers += [names.get(word, word) for word in sorted(left)]
            return ":".join([f"{finding}=present", *modifiers])
    return None


def coded_reports(archive: str) -> list[list[list[str]]]:
    """The terms of each report that has a positive one."""
    reports = []
    with tarfile.open(archive) as members:
        for member in members:
            file = members.extractfile(member)
            if file and member.name.endswith(".xml"):
                texts = [it.text or "" for it in ElementTree.parse(file).iter("major")]
                parts = [text.lower().split("/") for text in texts]
                terms = [["_".join(word.split()) for word in term] for term in parts]
                reports.append([it for it in terms if it not in (["normal"], ["no_indexing"])])
    return [terms for terms in reports if terms]


def main() -> None:
    reports = [[typed(term) for term in terms] for terms in coded_reports(sys.argv[1])]
    edits = sorted({edit for report in reports for edit in report if edit})
    command = [sys.argv[2], "describe", "--json"]
    lines = "".join(f"{edit}\n" for edit in edits)
    answers = subprocess.run(command, input=lines, capture_output=True, text=True, check=False)
    statuses = [json.loads(line)["status"] for line in answers.stdout.splitlines()]
    accepted = {edit for edit, status in zip(edits, statuses, strict=True) if status == "drafted"}
    terms = [edit in accepted for report in reports for edit in report]
    whole = [set(report) <= accepted for report in reports]
    figures = {
        "terms": len(terms),
        "share_of_terms": sum(terms) / len(terms),
        "reports": len(whole),
        "share_of_reports": sum(whole) / len(whole),
    }
    print(json.dumps(figures))


if __name__ == "__main__":
    main()
