// What the node's API gives and takes. Only the type checker reads this file.
// Do not edit it: `PLAINFILM_WRITE_TYPES=1 cargo test --release page_types` writes it from the Rust structs.

type Field = keyof Typed;

type Addendum = {
/**
 * The signed revision that it follows.
 */
amends: number, text: string, };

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
rest_absent?: boolean, typed?: Typed, };

type ContradictionView = { text: string, fix: string, };

type DeliveryState = "delivered" | "waiting" | "failing" | "given_up";

type DeliveryView = { study: StudyId, revision: number, destination: string, delivered: boolean, queued: string, attempts: number, next_attempt: string | null, last_error: string | null, };

type DeploymentStatus = { model: string, release: number | null, trial: string | null, previous_release: number | null, enrolled: boolean, channel: string, rejected: Array<Rejection>, last_check: string | null, last_outcome: string | null, last_check_refused: boolean, version: string, };

type DicomAddress = { ae_title: string, listen: string, port: number, };

type Finding = { id: FindingId, name: string, urgent: boolean, sided: boolean, graded: boolean, probability: number | null, proposed: State, edited: boolean, state: State, side: Side | null, severity: Severity | null, };

type FindingId = string;

type FindingName = { id: FindingId, name: string, };

type HeatMap = { side: number, shares: Array<number>, };

type HeatMaps = { frame: Region, maps: { [key in string]: HeatMap }, };

type ImageId = number;

type QueueStatus = { destination: string, waiting: number, failing: number, since: string | null, last_error: string | null, };

type Raised = { name: string, urgent: boolean, state: State, };

type Readings = { celsius: number | null, faults: Array<string>, };

type Region = { left: number, top: number, right: number, bottom: number, };

type Rejection = { release: number,
/**
 * `None` if a person rolled it back.
 */
failure: string | null, };

type Severity = "mild" | "moderate" | "severe";

type Show = "all" | "open" | "urgent" | "attention" | "signed";

type Side = "left" | "right" | "bilateral";

type Signature = { revision: number, by: string, at: string, addendum: Addendum | null, deliveries: Array<DeliveryView>, };

type State = "present" | "absent" | "uncertain" | "omitted" | "undecided" | "not_assessed";

type Status = { version: string, model: string, terms: string, findings: Array<FindingName>, dicom: DicomAddress, faults: Array<string>, updates: DeploymentStatus, panel: Readings, free_bytes: number, studies: { [key in StudyStatus]?: number }, queues: Array<QueueStatus>, agreement: Array<Agreement>, };

type Study = { model: string | null, edited_by: string | null, conflict: boolean, notes: Array<string>, findings: Array<Finding>, report: string, impression: string, typed: Typed, contradictions: Array<ContradictionView>, images: Array<StudyImage>, signatures: Array<Signature>, has_destination: boolean, study: StudyId, study_uid: string, status: StudyStatus, revision: number, revising: boolean, received: string, patient_name: string, patient_id: string, born: string | null, sex: string | null, accession: string, study_date: string | null, urgent: boolean, raised: Array<Raised>, undecided: number | null, reason: string | null, flags: Array<string>, delivery: DeliveryState | null, };

type StudyId = number;

type StudyImage = { id: ImageId, view: View | null, turns: number, in_report: boolean, failed: boolean, };

type StudyStatus = "received" | "drafted" | "not_analysed" | "failed" | "signed";

type Summary = { study: StudyId, study_uid: string, status: StudyStatus, revision: number, revising: boolean, received: string, patient_name: string, patient_id: string, born: string | null, sex: string | null, accession: string, study_date: string | null, urgent: boolean, raised: Array<Raised>, undecided: number | null, reason: string | null, flags: Array<string>, delivery: DeliveryState | null, };

type Typed = { findings: string, impression: string, };

type Uploaded = { study: StudyId | null, kept: boolean, };

type User = { name: string, full_name: string, csrf: string, };

type View = "frontal" | "lateral";
