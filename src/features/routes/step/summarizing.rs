//! Keeping what a step has learned, when its oldest turns no longer fit its model's window.

use super::step_loop::StepLoop;
use super::{JournalFailure, Observer, StepEvent};
use crate::base::text;
use crate::host::message::{Block, Message};
use crate::host::models::Thinking;
use crate::kernel::context::summary::{DroppedTurns, Summary};
use crate::kernel::model::{Allowance, ModelChoice, ModelError, Purpose, Reply, Request};

/// With a larger window, one uncached request would use up much of a run's limit.
const MOST_UNCACHED_TOKENS: usize = 100_000;

impl<O: Observer> StepLoop<'_, O> {
    /// Has the turns that the next request drops summarised first. If that fails, the step goes on without.
    pub(super) async fn summarize_dropped_turns(&mut self, system_prompt: &str) -> Result<(), JournalFailure> {
        let (Some(room), false) = (self.last_room.get(), self.session.is_economizing()) else { return Ok(()) };
        let Some(dropped) = self.progress.history.to_summarize(room, self.summary_tried_for) else { return Ok(()) };
        self.summary_tried_for = dropped.turns;
        // A model counts words badly, and notes that are cut lose their middle.
        let words = (dropped.answer_tokens / 3).to_string();
        let order = text::fill(include_str!("prompts/summarize.md"), &[("words", &words)]);

        // The provider has the last request in its cache, so that is the cheap way.
        let asking = Message::user(vec![Block::text(&order)], self.step.context.host.now());
        if let Some(content) = dropped.after_last_request(asking) {
            let reply = self.send(Request { purpose: Purpose::Work, ..self.request(system_prompt, &content) }).await;
            if self.take_summary(reply, &dropped).await? {
                return Ok(());
            }
        }
        let choice = ModelChoice::new(self.model.model.clone(), Thinking::Off);
        let content = dropped.as_text(&order);
        let request = Request {
            choice: &choice,
            tools: &[],
            allowance: Allowance {
                answer_tokens: Some(dropped.answer_tokens),
                input_tokens: Some(MOST_UNCACHED_TOKENS),
            },
            purpose: Purpose::Work,
            ..self.request(include_str!("prompts/summarizer.md").trim_end(), &content)
        };
        let reply = self.send(request).await;
        self.take_summary(reply, &dropped).await.map(drop)
    }

    /// Says whether the reply was a summary. A model that has tools may go on working instead.
    async fn take_summary(
        &mut self,
        reply: Result<Reply, ModelError>,
        dropped: &DroppedTurns,
    ) -> Result<bool, JournalFailure> {
        let Ok(Reply { message, charge, .. }) = reply else { return Ok(false) };
        let (usage, charge) = (message.usage(), Some(charge));
        let summary = Summary { turns: dropped.turns, text: message.text().trim().into() };
        if summary.text.is_empty() || message.tool_calls().next().is_some() {
            return self.record(StepEvent::Wasted { usage, charge }).await.map(|()| false);
        }
        self.record(StepEvent::Summarized { summary, usage, charge }).await.map(|()| true)
    }
}
