// What the node's API gives and takes. Only the type checker reads this file.
// Do not edit it: `PLAINFILM_WRITE_TYPES=1 cargo test --release page_types` writes it from the Rust structs.

type Field = keyof Typed;

type Addendum = {
/**
 * The signed revision that it follows.
 */
amends: number, text: string,
/**
 * The findings that it changes; its revision's draft is the corrected report. `None` if its text
 * was never read for findings.
 */
corrected: Array<FindingId> | null, };

type Agreement = { model: string, finding: string,
/**
 * Overruled by anything but present.
 */
present: [number, number],
/**
 * Overruled by present or uncertain.
 */
absent: [number, number],
/**
 * Undecided or not assessed, and then signed as present or uncertain.
 */
left_open: [number, number], };

type Change = {
/**
 * Findings, as a person types them.
 */
set?: Array<string>,
/**
 * The ids of findings that go back to the model's proposal.
 */
reset?: Array<FindingId>,
/**
 * Every undecided finding that is not urgent.
 */
rest_absent?: boolean,
/**
 * Says that the rest is normal, or takes that back.
 */
rest_normal?: boolean, typed?: Typed, };

type Comparison = { study: StudyId,
/**
 * As YYYY-MM-DD.
 */
date: string | null, };

type Counts = { all: number, open: number, urgent: number, normal: number, attention: number, signed: number,
/**
 * Kinds of object that were refused. They are no studies, so no filter applies.
 */
refused: number, };

type Criticality = {
/**
 * Without it, the site's list of critical findings decides.
 */
marked?: boolean,
/**
 * Who was told, and how. Empty if nobody has been yet.
 */
told: string,
/**
 * When, in milliseconds since 1970. Without it, now.
 */
told_at?: number, };

type DeliveryState = "delivered" | "waiting" | "failing" | "given_up";

type DeliveryView = { study: StudyId, revision: number, destination: string,
/**
 * Something has arrived, and nothing more waits.
 */
delivered: boolean, queued: string, attempts: number, next_attempt: string | null, last_error: string | null, formats: Array<FormatOutcome>, };

type DeploymentStatus = { model: string, release: number | null, trial: string | null, previous_release: number | null, enrolled: boolean, channel: string, rejected: Array<Rejection>, last_check: string | null, last_outcome: string | null, last_check_refused: boolean, version: string, };

type DicomAddress = { ae_title: string, listen: string, port: number, };

type Finding = { id: FindingId, name: string, urgent: boolean, sided: boolean, graded: boolean, probability: number | null, proposed: State, edited: boolean,
/**
 * A new image spoke against an edit of it.
 */
reopened: boolean,
/**
 * The frontal view that shows it most strongly.
 */
shown_by: ImageId | null, state: State, side: Side | null, severity: Severity | null, occurrences: Array<Occurrence>, };

type FindingId = string;

type FindingName = { id: FindingId, name: string, };

type Flaw = "mirrored" | "apex_cut_off" | "base_cut_off" | "side_cut_off" | "rotated" | "special_view";

type FormatOutcome = { format: string, state: FormatState, reason: string | null, };

type FormatState = "delivered" | "waiting" | "refused" | "superseded";

type Group = { name: string, words: Array<Word>, millimetres: boolean, locates: boolean, needs: Modifier | null, };

type Health = { faults: Array<string>, };

type HeatMap = { side: number, shares: Array<number>, };

type HeatMaps = { frame: Region, maps: { [key in string]: HeatMap }, };

type ImageId = number;

type Kind = { id: FindingId, name: string, aliases: Array<string>,
/**
 * Its name.
 */
organ: string, urgent: boolean, incidental: boolean, groups: Array<Group>, };

type Limit = { flaw: Flaw, words: string,
/**
 * A finding could lie off the image.
 */
hides_anatomy: boolean, };

type Modifier = string;

type NewAddendum = {
/**
 * The signed revision on screen.
 */
revision: number,
/**
 * The images on screen, late ones included.
 */
images: Array<ImageId>, text: string,
/**
 * Corrected findings, as a person types them. Without it, the findings follow the text.
 */
set: Array<string> | null, critical?: Criticality, };

type NextStudy = { study: StudyId | null, };

type Occurrence = { state: State,
/**
 * At most one of each group, in the order of the finding's groups.
 */
modifiers: Array<Modifier>,
/**
 * A person's own words, which replace the generated sentence.
 */
sentence: string | null, };

type Order = { reason: string | null, history: string | null,
/**
 * The header's own word, such as `ROUTINE`.
 */
priority: string | null, stat: boolean,
/**
 * As DICOM writes a name: `FAMILY^GIVEN`.
 */
referrer: string | null, location: string | null, placer_number: string | null, filler_number: string | null, visit_number: string | null, };

type Orientation = "mirrored" | "as_shown";

type PixelSpacing = { across_mm: number, down_mm: number,
/**
 * Whether it holds inside the patient. At the detector, everything is somewhat magnified.
 */
calibrated: boolean, };

type Place = {
/**
 * None while the image looks mirrored, and the signer has not settled that.
 */
side: Side | null, zone: string, };

type Prior = { study: StudyId, date: string | null, image: StudyImage,
/**
 * Empty unless it is signed, like the next two.
 */
report: string, addenda: Array<string>,
/**
 * Those that were raised.
 */
findings: Array<PriorFinding>, };

type PriorFinding = { id: FindingId, occurrences: Array<Occurrence>, };

type QueueStatus = { destination: string, waiting: number, failing: number, since: string | null, last_error: string | null, };

type Raised = { name: string, urgent: boolean, state: State, };

type Ratio = { image: ImageId,
/**
 * The model's own, if the signer has dropped them.
 */
lines: RatioLines, dropped: boolean, };

type RatioLines = { heart: Span, thorax: Span, };

type Readings = { celsius: number | null, faults: Array<string>, };

type RefusalView = { id: number, at: string, source: string, cause: string, count: number, };

type Region = { left: number, top: number, right: number, bottom: number, };

type Rejection = { release: number,
/**
 * `None` if a person rolled it back.
 */
failure: string | null, };

type ReportText = { report: string, impression: string, typed: Typed, addendum: Addendum | null, contradictions: Array<TextCheck>,
/**
 * Findings that the typed text speaks of, and nobody has decided.
 */
codings: Array<TextCheck>,
/**
 * As it was signed, or else as it will be unless the signer says otherwise.
 */
critical: boolean,
/**
 * Who was told of a critical result, as the report says it.
 */
communication: string | null, };

type Severity = "mild" | "moderate" | "severe";

type Show = "all" | "open" | "urgent" | "normal" | "attention" | "signed";

type Side = "left" | "right" | "bilateral";

type Signature = { revision: number, by: string, at: string, addendum: Addendum | null, deliveries: Array<DeliveryView>, };

type Span = { left: number, right: number, y: number, };

type State = "present" | "absent" | "uncertain" | "omitted" | "undecided" | "not_assessed";

type Status = { version: string, model: string, terms: string, findings: Array<FindingName>, dicom: DicomAddress, faults: Array<string>, updates: DeploymentStatus, panel: Readings, free_bytes: number, studies: { [key in StudyStatus]?: number }, queues: Array<QueueStatus>, has_destination: boolean,
/**
 * Signed studies that no queue has yet.
 */
unqueued: number,
/**
 * Signed studies of which a person has dropped a delivery.
 */
given_up: number,
/**
 * Critical results that nobody has been told of.
 */
uncommunicated: number, agreement: Array<Agreement>, };

type Study = { order: Order, model: string | null, edited_by: string | null, conflict: boolean, notes: Array<string>, findings: Array<Finding>, rest_normal: boolean,
/**
 * The signer's answer to an image that looks mirrored.
 */
orientation: Orientation | null, ratio: Ratio | null, comparison: Comparison | null, images: Array<StudyImage>, signatures: Array<Signature>, has_destination: boolean, study: StudyId, study_uid: string, status: StudyStatus, revision: number, revising: boolean, received: string, patient_name: string, patient_id: string, has_patient: boolean, born: string | null, sex: string | null, accession: string, study_date: string | null, stat: boolean, urgent: boolean, likely_normal: boolean, raised: Array<Raised>,
/**
 * The names of the urgent findings that are undecided.
 */
suspected: Array<string>, undecided: number | null, reason: string | null, flags: Array<string>, quality: Array<Limit>,
/**
 * The views that its analysed images include.
 */
views: Array<View>, delivery: DeliveryState | null,
/**
 * It was signed as critical, and nobody has been told.
 */
uncommunicated: boolean, dismissed: string | null,
/**
 * Who else has it open.
 */
readers: Array<string>, report: string, impression: string, typed: Typed, addendum: Addendum | null, contradictions: Array<TextCheck>,
/**
 * Findings that the typed text speaks of, and nobody has decided.
 */
codings: Array<TextCheck>,
/**
 * As it was signed, or else as it will be unless the signer says otherwise.
 */
critical: boolean,
/**
 * Who was told of a critical result, as the report says it.
 */
communication: string | null, };

type StudyId = number;

type StudyImage = { id: ImageId, view: View | null, turns: number, in_report: boolean, failed: boolean, damaged: boolean, looks_mirrored: boolean,
/**
 * The signer has said that it is.
 */
mirrored: boolean, };

type StudyStatus = "received" | "drafted" | "not_analysed" | "failed" | "signed";

type Summary = { study: StudyId, study_uid: string, status: StudyStatus, revision: number, revising: boolean, received: string, patient_name: string, patient_id: string, has_patient: boolean, born: string | null, sex: string | null, accession: string, study_date: string | null, stat: boolean, urgent: boolean, likely_normal: boolean, raised: Array<Raised>,
/**
 * The names of the urgent findings that are undecided.
 */
suspected: Array<string>, undecided: number | null, reason: string | null, flags: Array<string>, quality: Array<Limit>,
/**
 * The views that its analysed images include.
 */
views: Array<View>, delivery: DeliveryState | null,
/**
 * It was signed as critical, and nobody has been told.
 */
uncommunicated: boolean, dismissed: string | null,
/**
 * Who else has it open.
 */
readers: Array<string>, };

type TextCheck = { text: string,
/**
 * The edit that makes the finding agree with the text.
 */
fix: string,
/**
 * That edit, in words.
 */
action: string, sentence: string, finding: FindingId, occurrences: Array<Occurrence>, };

type Typed = { findings: string, impression: string, };

type Uploaded = { study: StudyId | null, kept: boolean, };

type User = { name: string, full_name: string, can_sign: boolean, csrf: string, };

type View = "frontal" | "lateral";

type Word = { word: Modifier, label: string, implies: Modifier | null, };
