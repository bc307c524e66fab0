//! An interview's questions and the answers so far. It knows nothing of how they are asked.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::features::artifacts::{ArtifactError, first_of, line, names};
pub use crate::host::ui::FormReply as Reply;

const MAX_QUESTIONS: usize = 5;
const MAX_CHOICES: usize = 5;
const TYPED_CHARS: usize = 2000;

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Request {
    task: String,
    reason: String,
    questions: Vec<Question>,
    #[serde(default)]
    feature_id: String,
    #[serde(default, deserialize_with = "crate::kernel::feature::leniently")]
    // Kept for calls written for pi-chalin. A model that wants fewer questions asks fewer.
    #[schemars(skip)]
    batch_size: Option<f64>,
}

#[derive(Clone, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Question {
    pub question: String,
    pub choices: Vec<Choice>,
    #[serde(default)]
    pub id: String,
    #[serde(default = "yes")]
    pub allow_custom: bool,
}

#[derive(Clone, Deserialize, Serialize, JsonSchema)]
pub struct Choice {
    pub label: String,
    #[serde(default)]
    pub value: String,
    #[serde(default)]
    pub recommended: bool,
}

fn yes() -> bool {
    true
}

/// A stored format.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct InterviewAnswer {
    pub question_id: String,
    pub question: String,
    pub answer: String,
    pub custom: bool,
    pub recommended: bool,
}

/// All its text is redacted, printable and on one line.
pub struct Form {
    pub feature_id: String,
    pub task: String,
    pub reason: String,
    /// At least one. Each has an id of its own, and one recommended choice if it has any.
    pub questions: Vec<Question>,
    /// One for each question.
    pub replies: Vec<Option<Reply>>,
    /// How many questions did not fit.
    pub left_over: usize,
}

impl Form {
    pub fn new(request: Request) -> Result<Self, ArtifactError> {
        let most = request.batch_size.map_or(MAX_QUESTIONS, |size| (size as usize).clamp(1, MAX_QUESTIONS));
        let left_over = request.questions.len().saturating_sub(most);
        let mut questions = Vec::new();
        for question in request.questions.into_iter().take(most) {
            questions.push(question.checked(&questions)?);
        }
        let task = line(&request.task, 600);
        if questions.is_empty() || task.is_empty() {
            return Err(ArtifactError::Invalid("An interview needs a task and at least one question.".into()));
        }
        let start: String = task.chars().take(80).collect();
        // A slug keeps nothing of most scripts.
        let from_task = if start.is_ascii() { names::slug(&start) } else { start };
        Ok(Self {
            feature_id: names::checked(first_of(&[&request.feature_id, &from_task]), "featureId")?,
            task,
            reason: line(&request.reason, 300),
            replies: vec![None; questions.len()],
            questions,
            left_over,
        })
    }

    pub fn answers(&self) -> Vec<InterviewAnswer> {
        let answer = |(question, reply): (&Question, &Option<Reply>)| {
            let (answer, custom, recommended) = match reply.as_ref()? {
                Reply::Chosen(at) => question.choices.get(*at).map(|it| (it.value.clone(), false, it.recommended))?,
                Reply::Typed(words) => (line(words, TYPED_CHARS), true, false),
            };
            let (question_id, question) = (question.id.clone(), question.question.clone());
            Some(InterviewAnswer { question_id, question, answer, custom, recommended })
        };
        self.questions.iter().zip(&self.replies).filter_map(answer).collect()
    }
}

impl Question {
    fn checked(self, earlier: &[Self]) -> Result<Self, ArtifactError> {
        let (question, number) = (line(&self.question, 160), earlier.len() + 1);
        let offered = self.choices.iter().filter(|it| !it.label.trim().is_empty()).take(MAX_CHOICES);
        let recommended = offered.clone().position(|it| it.recommended).unwrap_or(0);
        let choice = |(at, it): (usize, &Choice)| Choice {
            label: line(&it.label, 72),
            value: line(first_of(&[&it.value, &it.label]), 180),
            recommended: at == recommended,
        };
        let choices: Vec<Choice> = offered.enumerate().map(choice).collect();
        if question.is_empty() || (choices.is_empty() && !self.allow_custom) {
            let problem = format!("Question {number} needs its text, and either a choice or allowCustom.");
            return Err(ArtifactError::Invalid(problem));
        }
        let mut ids = std::iter::once(line(&self.id, 80)).chain((number..).map(|number| format!("q{number}")));
        let id = ids.find(|id| !id.is_empty() && earlier.iter().all(|other| other.id != *id)).unwrap_or_default();
        Ok(Self { question, choices, id, allow_custom: self.allow_custom })
    }
}
