//! Whether a request that failed is sent again, and how long to wait before it.
//!
//! A number of retries that the user has set is final. Without one, time decides.

use crate::host::models::ModelSettings;
use crate::kernel::config::Routes;

/// Pi's own defaults.
const RETRIES: u32 = 3;
const FIRST_DELAY_MS: u64 = 2_000;
const LONGEST_DELAY_MS: u64 = 60_000;
const IDLE_TIMEOUT_MS: u64 = 300_000;

/// How long a step waits for a provider that is busy, and for one that has a fault.
const BUSY_PATIENCE_MS: u64 = 180_000;
const FAULT_PATIENCE_MS: u64 = 60_000;
/// While time decides, a provider is tried this often, so that work goes on soon after it is back.
const PATIENT_DELAYS_MS: std::ops::RangeInclusive<u64> = 1_000..=20_000;

pub struct Policy {
    max_retries: Option<u32>,
    first_delay_ms: u64,
    longest_delay_ms: u64,
    /// A provider that asks for more is not waited for.
    pub longest_wait_ms: u64,
    pub idle_timeout_ms: u64,
}

impl Policy {
    /// Without `is_patient`, Pi's default number of retries applies.
    pub fn new(routes: Routes, host: &ModelSettings, is_patient: bool) -> Self {
        let of_host = if host.retries_enabled == Some(false) { Some(0) } else { host.max_retries };
        let tries_each = host.max_client_retries.unwrap_or(0).saturating_add(1);
        let of_host = of_host.map(|retries| retries.saturating_add(1).saturating_mul(tries_each) - 1);
        let max_retries = routes.max_retries.or(of_host).or((!is_patient).then_some(RETRIES));
        let unlimited_if_zero = |ms: u64| if ms == 0 { u64::MAX } else { ms };
        let usual_longest = if max_retries.is_some() { LONGEST_DELAY_MS } else { *PATIENT_DELAYS_MS.end() };
        let usual_wait = if is_patient { BUSY_PATIENCE_MS } else { LONGEST_DELAY_MS };
        Self {
            max_retries,
            first_delay_ms: host.first_delay_ms.unwrap_or(FIRST_DELAY_MS),
            longest_delay_ms: host.longest_delay_ms.unwrap_or(usual_longest),
            longest_wait_ms: host.longest_requested_delay_ms.map_or(usual_wait, unlimited_if_zero),
            idle_timeout_ms: routes.idle_timeout_ms.or(host.idle_timeout_ms).map_or(IDLE_TIMEOUT_MS, unlimited_if_zero),
        }
    }

    /// `trouble_ms` is how long the request has been failing or held up.
    pub fn allows_another(&self, retries: u32, is_busy: bool, trouble_ms: u64) -> bool {
        match self.max_retries {
            Some(most) => retries < most,
            None if is_busy => trouble_ms < BUSY_PATIENCE_MS,
            // One time-out alone takes longer than the patience.
            None => retries < RETRIES || trouble_ms < FAULT_PATIENCE_MS,
        }
    }

    /// Doubles each time. The jitter keeps parallel steps from coming back all at once.
    pub fn delay_ms(&self, retries: u32, requested_ms: u64, random: u32) -> u64 {
        let base = self.first_delay_ms.saturating_mul(1 << retries.min(16));
        let delay = base.saturating_add(u64::from(random) % (base / 4).max(1)).min(self.longest_delay_ms);
        let is_beyond_count = self.max_retries.is_none() && retries >= RETRIES;
        delay.max(requested_ms).max(if is_beyond_count { *PATIENT_DELAYS_MS.start() } else { 0 })
    }
}
