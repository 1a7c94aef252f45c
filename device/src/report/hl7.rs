//! HL7 v2.5.1 ORU^R01, in UTF-8.

use std::collections::BTreeSet;

use dicom_dictionary_std::tags;
use plainfilm_models::findings::State;
use textwrap::WordSplitter;

use super::addressee::Addressee;
use super::codes::{
    CARDIOTHORACIC_RATIO, CHEST_X_RAY, CRITICAL_RESULT, Code, FINDING, IMAGING_REPORT, OWN_SCHEME,
};
use super::notice::Notice;
use super::outgoing::{OutgoingReport, Standing};
use super::sections::Section;
use super::statements::Statement;
use super::triage::{self, Triage};
use crate::clock::{self, Moment};
use crate::config::Hl7Target;
use crate::store::identity::{Identity, name_groups};
use crate::store::withdrawals::Withdrawal;
use crate::wording::NOTICE;

/// Receivers show each OBX as a line, and many cut a long one.
const LINE_WIDTH: usize = 80;
/// Of a field that repeats some of the prose. The standard's limit for a string is 199.
const MAX_FIELD_LETTERS: usize = 150;
const MAX_LOCATION_LETTERS: usize = 20;
const CRITICAL_FLAG: &str = "AA";
/// The sub-IDs of findings lie from here up to twice this, above those of the lines of prose.
const FIRST_FINDING_GROUP: u128 = 1_000_000_000;

const PRIORITY: Code = Code("priority", OWN_SCHEME, "Worklist priority");
const RANK: Code = Code("rank", OWN_SCHEME, "Worklist rank, 1 first");
const ABNORMAL: Code = Code("abnormal", OWN_SCHEME, "Probability of any finding");
/// Table 0485, most pressing first.
const PRIORITIES: [(char, &str); 3] = [('S', "Stat"), ('A', "ASAP"), ('R', "Routine")];

/// One OBX, less its number and status.
struct Observation {
    /// OBX-2, 3 and 4, by which a receiver knows it again in a later message.
    key: String,
    value: String,
    unit: &'static str,
    flag: Option<&'static str>,
}

pub struct Message {
    /// Its control id.
    pub id: String,
    pub text: String,
    /// Of the observations that stand once it has arrived.
    pub keys: Vec<String>,
}

/// What differs between the messages for one study, beside their observations.
struct Heading<'a> {
    uuid: u128,
    made: Moment,
    /// OBR-25.
    status: &'static str,
    signer: Option<&'a str>,
    /// The result's own. The order's counts if that is more pressing.
    priority: Option<char>,
}

impl Observation {
    fn new(kind: &str, name: Code, group: u128, value: String) -> Self {
        Self { key: format!("{kind}|{}|{group}", coded(name)), value, unit: "", flag: None }
    }
}

/// `held` are the keys of the observations that the receiver may have. Those that no longer hold are deleted.
pub fn observation_result(outgoing: &OutgoingReport, target: &Hl7Target, held: &[&str]) -> Message {
    // C replaces a final result, and R is not verified. With no result the order is incomplete, which
    // is I: the X of an observation that cannot be obtained would say that the order is cancelled.
    let (order_status, status) = match outgoing.standing() {
        Standing::Addendum => ("C", "C"),
        Standing::Signed => ("F", "F"),
        Standing::Draft => ("R", "R"),
        Standing::NotAnalysed => ("I", "X"),
    };
    let (revision, triage) = (&outgoing.revision, triage::of(&outgoing.revision));
    let priority = match &triage {
        Some(triage) => Some(triage.priority),
        None if revision.critical.is_some() => Some('S'),
        // An empty field would leave a draft's priority standing.
        None => held.iter().any(|key| key.contains(&coded(PRIORITY))).then_some('R'),
    };
    let heading = Heading {
        uuid: outgoing.revision_uuid("hl7", revision),
        made: revision.created,
        status: order_status,
        signer: revision.signer.as_deref(),
        priority,
    };
    let said = triage.map_or_else(|| of_signed(outgoing), |triage| of_draft(outgoing, &triage));
    message((outgoing.addressee(), target), &heading, (said, status), (held, "D"))
}

/// It marks every observation as wrong, and repeats none of their values.
pub fn withdrawal(notice: &Notice, target: &Hl7Target, held: &[&str]) -> Message {
    let (addressee, Withdrawal { at, person, .. }) = (notice.addressee(), &notice.withdrawal);
    let heading = Heading {
        uuid: notice.uuid("hl7"),
        made: *at,
        status: "C",
        signer: person.as_deref(),
        priority: None,
    };
    let said = study_and_prose(addressee.identity, lines(&notice.text()).collect(), None);
    Message { keys: Vec::new(), ..message((addressee, target), &heading, (said, "W"), (held, "W")) }
}

/// Each list comes with its OBX-11.
fn message(
    (addressee, target): (Addressee, &Hl7Target),
    heading: &Heading,
    (said, status): (Vec<Observation>, &str),
    (held, end): (&[&str], &str),
) -> Message {
    let id = format!("{:020x}", heading.uuid >> 48);
    let made = clock::local(heading.made).format("%Y%m%d%H%M%S%z").to_string();
    let [facility, application, receiver] =
        [addressee.institution, &target.receiving_application, &target.receiving_facility]
            .map(escaped);
    let header = format!(
        "MSH|^~\\&|PLAINFILM|{facility}|{application}|{receiver}|{made}||ORU^R01^ORU_R01|{id}|P|2.5.1||||||UNICODE UTF-8"
    );
    let mut segments = vec![header, patient(addressee.identity)];
    segments.extend(order(addressee, heading, made));
    let keys: Vec<_> = said.iter().map(|observation| observation.key.clone()).collect();
    let gone: BTreeSet<_> = held.iter().filter(|key| keys.iter().all(|own| own != **key)).collect();
    let said = said.iter().map(|Observation { key, value, unit, flag }| {
        format!("{key}|{value}|{unit}||{}|||{status}", flag.unwrap_or_default())
    });
    let all = said.chain(gone.into_iter().map(|key| format!("{key}|||||||{end}")));
    segments.extend((1..).zip(all).map(|(number, fields)| format!("OBX|{number}|{fields}")));
    Message { id, text: segments.join("\r") + "\r", keys }
}

fn patient(identity: &Identity) -> String {
    let names = identity.names().map(|(group, [family, given, middle, prefix, suffix])| {
        components(&[family, given, middle, suffix, prefix, "", "", ["", "I", "P"][group]])
    });
    let id = components(&[
        identity.text(tags::PATIENT_ID),
        "",
        "",
        identity.text(tags::ISSUER_OF_PATIENT_ID),
    ]);
    let born =
        identity.date(tags::PATIENT_BIRTH_DATE).map(|date| date.format("%Y%m%d").to_string());
    let or_null = |field: String| if field.is_empty() { "\"\"".to_owned() } else { field };
    let names = or_null(names.collect::<Vec<_>>().join("~"));
    let sex = identity.sex().unwrap_or_default();
    segment(
        "PID",
        &[(1, "1"), (3, &or_null(id)), (5, &names), (7, &born.unwrap_or_default()), (8, sex)],
    )
}

/// PV1, ORC, OBR and, with a priority, TQ1.
fn order(addressee: Addressee, heading: &Heading, made: String) -> Vec<String> {
    let (identity, order) = (addressee.identity, addressee.identity.order());
    let cut = |text: &Option<String>, letters| {
        escaped(&text.iter().flat_map(|it| it.chars()).take(letters).collect::<String>())
    };
    let [placer, visit, reason, history] =
        [&order.placer_number, &order.visit_number, &order.reason, &order.history]
            .map(|text| cut(text, MAX_FIELD_LETTERS));
    let accession = escaped(identity.text(tags::ACCESSION_NUMBER));
    let filler = order.filler_number.as_deref().map_or(accession.clone(), escaped);
    // Without a number, a receiver cannot tell which result a correction is of.
    let own_number = || format!("PF{:014X}^PLAINFILM", addressee.exam_number() >> 72);
    let filler = if filler.is_empty() { own_number() } else { filler };
    let referrer = order.referrer.as_deref().and_then(|name| name_groups(name).next());
    let referrer =
        referrer.map_or(String::new(), |(_, [family, given, middle, prefix, suffix])| {
            components(&["", family, given, middle, suffix, prefix])
        });
    let signer = heading.signer.iter().flat_map(|name| name.split('^').take(3));
    let signer: String = signer.map(|part| format!("&{}", escaped(part))).collect();
    let taken = identity.date(tags::STUDY_DATE).map(|date| date.format("%Y%m%d").to_string());
    let offset = identity.utc_offset().map(|offset| offset.to_string().replace(':', ""));
    let time = identity.study_time().map(|time| time + &offset.unwrap_or_default());
    let taken = taken.map_or(String::new(), |date| date + &time.unwrap_or_default());
    let ordered = match order.priority.as_deref() {
        Some("STAT") => Some('S'),
        Some("HIGH") => Some('A'),
        Some("ROUTINE") => Some('R'),
        _ => None,
    };
    let priority =
        PRIORITIES.iter().find(|(code, _)| [ordered, heading.priority].contains(&Some(*code)));
    let reason = if reason.is_empty() { reason } else { format!("^{reason}") };
    let location = cut(&order.location, MAX_LOCATION_LETTERS);
    let mut segments = vec![
        // The patient's class is unknown.
        segment("PV1", &[(1, "1"), (2, "U"), (3, &location), (8, &referrer), (19, &visit)]),
        segment("ORC", &[(1, "RE"), (2, &placer), (3, &filler), (12, &referrer)]),
        segment(
            "OBR",
            &[
                (1, "1"),
                (2, &placer),
                (3, &filler),
                (4, &coded(CHEST_X_RAY)),
                (7, &taken),
                (13, &history),
                (16, &referrer),
                (18, &accession),
                (22, &made),
                (24, "RAD"),
                (25, heading.status),
                (27, &priority.map_or(String::new(), |(code, _)| format!("^^^^^{code}"))),
                (31, &reason),
                (32, &signer),
            ],
        ),
    ];
    segments.extend(
        priority.map(|(code, name)| {
            segment("TQ1", &[(1, "1"), (9, &format!("{code}^{name}^HL70485"))])
        }),
    );
    segments
}

/// Escaped.
fn lines(text: &str) -> impl Iterator<Item = String> {
    let options = textwrap::Options::new(LINE_WIDTH).word_splitter(WordSplitter::NoHyphenation);
    textwrap::wrap(text, options).into_iter().map(|line| escaped(&line))
}

fn study_and_prose(
    identity: &Identity,
    lines: Vec<String>,
    flag: Option<&'static str>,
) -> Vec<Observation> {
    let study =
        Observation::new("ST", Code("113014", "DCM", "Study"), 1, escaped(identity.study_uid()));
    let prose = (2..).zip(lines).map(|(group, line)| Observation {
        flag,
        ..Observation::new("TX", IMAGING_REPORT, group, line)
    });
    [study].into_iter().chain(prose).collect()
}

/// What is about one thing has one sub-ID, which stays the same whatever else a correction changes.
fn about(
    outgoing: &OutgoingReport,
    key: &str,
    kind: &str,
    name: Code,
    value: String,
) -> Observation {
    let group =
        FIRST_FINDING_GROUP + outgoing.study_uuid(&format!("obx {key}")) % FIRST_FINDING_GROUP;
    Observation::new(kind, name, group, value)
}

/// The study's UID, the prose, then the codes.
fn of_signed(outgoing: &OutgoingReport) -> Vec<Observation> {
    let flag = outgoing.revision.critical.as_ref().map(|_| CRITICAL_FLAG);
    let prose = outgoing.sections.iter().flat_map(|(section, text)| {
        [format!("{}:", section.heading())].into_iter().chain(lines(text))
    });
    let mut all = study_and_prose(&outgoing.identity, prose.collect(), flag);
    if flag.is_some() {
        all.push(Observation {
            flag,
            ..about(outgoing, "critical", "CE", FINDING, coded(CRITICAL_RESULT))
        });
    }
    all.extend(findings(outgoing, &outgoing.statements()));
    all
}

/// For a worklist: three passages of prose, what to sort by, and only the findings that are in question.
fn of_draft(outgoing: &OutgoingReport, triage: &Triage) -> Vec<Observation> {
    let (record, draft) = (&outgoing.revision.record, outgoing.revision.draft());
    let section = |wanted| {
        let (_, text) = outgoing.sections.iter().find(|(section, _)| *section == wanted)?;
        Some(format!("{}: {text}", wanted.heading()))
    };
    let unassessed =
        draft.map(|draft| draft.in_state(State::NotAssessed).count()).filter(|&it| it > 0);
    let limits = unassessed.map(|count| {
        format!("The model has not assessed {count} of the findings that a reader looks for.")
    });
    let comment = [format!("{NOTICE} Plainfilm model {}.", record.model)]
        .into_iter()
        .chain(limits)
        .chain(record.notes_of_fact().cloned());
    let passages = [
        Some(Vec::from_iter(comment).join(" ")),
        section(Section::Impression),
        section(Section::Findings),
    ];
    // Each repetition of a text field is a line.
    let passages = passages.iter().flatten().map(|text| Vec::from_iter(lines(text)).join("~"));
    let mut all = study_and_prose(&outgoing.identity, passages.collect(), None);
    let sorting = |kind, name, value| about(outgoing, "triage", kind, name, value);
    all.push(Observation {
        flag: triage.abnormal_flag,
        ..sorting("CE", PRIORITY, coded(triage.code))
    });
    all.push(sorting("NM", RANK, triage.rank.to_string()));
    let probability = draft.and_then(|draft| draft.abnormal_probability);
    all.extend(probability.map(|it| sorting("NM", ABNORMAL, format!("{it:.3}"))));
    let mut statements = outgoing.statements();
    statements.retain(|it| it.occurrence.state.is_in_question());
    all.extend(findings(outgoing, &statements));
    all
}

/// Each with its modifiers, and then the ratio.
fn findings(outgoing: &OutgoingReport, statements: &[Statement]) -> Vec<Observation> {
    let mut all = Vec::new();
    for statement in statements {
        let own = |kind, name, value| about(outgoing, &statement.key, kind, name, value);
        let flag = statement.abnormal_flag();
        all.push(Observation { flag, ..own("CE", statement.finding(), coded(statement.state)) });
        all.extend(statement.modifiers().map(|(name, value)| own("CE", name, coded(value))));
        all.extend(statement.millimetres().map(|(name, millimetres)| Observation {
            unit: "mm^^UCUM",
            ..own("NM", name, millimetres.to_string())
        }));
    }
    all.extend(outgoing.ratio_lines().map(|lines| Observation {
        unit: "{ratio}^^UCUM",
        ..about(outgoing, "ratio", "NM", CARDIOTHORACIC_RATIO, lines.ratio().to_string())
    }));
    all
}

fn segment(name: &str, numbered: &[(usize, &str)]) -> String {
    let mut fields = vec![name];
    for &(number, value) in numbered {
        fields.resize(number, "");
        fields.push(value);
    }
    fields.join("|").trim_end_matches('|').to_owned()
}

fn components(parts: &[&str]) -> String {
    parts
        .iter()
        .map(|part| escaped(part))
        .collect::<Vec<_>>()
        .join("^")
        .trim_end_matches('^')
        .to_owned()
}

fn coded(code @ Code(value, scheme, _): Code) -> String {
    components(&[value, &code.meaning(), scheme])
}

/// No text can end a field, a segment or the frame.
fn escaped(text: &str) -> String {
    let escape = |letter: char| match "|^~\\&".find(letter) {
        Some(at) => format!("\\{}\\", &"FSRET"[at..=at]),
        None if letter.is_control() => " ".to_owned(),
        None => letter.to_string(),
    };
    text.chars().map(escape).collect()
}
