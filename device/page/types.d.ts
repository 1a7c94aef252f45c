// What the node's API gives. Only the type checker reads this file.

type State = "present" | "absent" | "uncertain" | "omitted" | "undecided" | "not_assessed";
type Field = "findings" | "impression";
type Typed = Record<Field, string>;
type Show = "open" | "urgent" | "attention" | "signed" | "all";

interface User {
  name: string;
  full_name: string;
  csrf: string;
}

interface Summary {
  study: number;
  status: "received" | "drafted" | "not_analysed" | "failed" | "signed";
  revision: number;
  revising: boolean;
  received: string;
  patient_name: string;
  patient_id: string;
  born: string | null;
  sex: string | null;
  accession: string;
  study_date: string | null;
  urgent: boolean;
  raised: { name: string; urgent: boolean; state: State }[];
  undecided: number | null;
  reason: string | null;
  flags: string[];
  delivery: "delivered" | "waiting" | "failing" | "given_up" | null;
}

interface Finding {
  id: string;
  name: string;
  urgent: boolean;
  sided: boolean;
  graded: boolean;
  probability: number | null;
  proposed: State;
  edited: boolean;
  state: State;
  side: string | null;
  severity: string | null;
}

interface StudyImage {
  id: number;
  view: "frontal" | "lateral" | null;
  turns: number;
  in_report: boolean;
  failed: boolean;
}

interface Signature {
  revision: number;
  by: string;
  at: string;
  addendum: { amends: number; text: string } | null;
  deliveries: { destination: string; delivered: boolean; last_error: string | null }[];
}

interface Study extends Summary {
  model: string | null;
  edited_by: string | null;
  conflict: boolean;
  has_destination: boolean;
  notes: string[];
  findings: Finding[];
  report: string;
  impression: string;
  typed: Typed;
  contradictions: { text: string; fix: string }[];
  images: StudyImage[];
  signatures: Signature[];
}

interface Change {
  set?: string[];
  reset?: string[];
  rest_absent?: boolean;
  typed?: Typed;
}

interface HeatMap {
  side: number;
  shares: number[];
}
interface Frame {
  left: number;
  top: number;
  right: number;
  bottom: number;
}
interface HeatMaps {
  frame: Frame;
  maps: Record<string, HeatMap>;
}

interface Agreement {
  model: string;
  finding: string;
  present: number[];
  absent: number[];
  left_open: number[];
}

interface Status {
  version: string;
  model: string;
  terms: string;
  findings: { id: string; name: string }[];
  dicom: { ae_title: string; listen: string; port: number };
  faults: string[];
  updates: {
    release: number | null;
    trial: string | null;
    enrolled: boolean;
    channel: string;
    last_check: string | null;
    last_outcome: string | null;
    last_check_refused: boolean;
    rejected: { release: number; failure: string | null }[];
  };
  panel: { celsius: number | null; faults: string[] };
  free_bytes: number;
  studies: Record<string, number>;
  queues: { destination: string; waiting: number; failing: number; since: string | null; last_error: string | null }[];
  agreement: Agreement[];
}
