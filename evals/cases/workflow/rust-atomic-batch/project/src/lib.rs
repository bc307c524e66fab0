mod accounts;
mod error;

use accounts::Accounts;
pub use error::Error;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Transfer {
    pub from: u32,
    pub to: u32,
    pub cents: u64,
}

pub struct Ledger {
    accounts: Accounts,
    history: Vec<Transfer>,
}

impl Ledger {
    pub fn new(balances: &[(u32, u64)]) -> Self {
        Self { accounts: Accounts(balances.iter().copied().collect()), history: Vec::new() }
    }

    pub fn balance(&self, id: u32) -> Result<u64, Error> {
        self.accounts.balance(id)
    }

    pub fn history(&self) -> &[Transfer] {
        &self.history
    }

    pub fn transfer(&mut self, transfer: Transfer) -> Result<(), Error> {
        self.history.push(transfer);
        self.accounts.withdraw(transfer.from, transfer.cents)?;
        self.accounts.deposit(transfer.to, transfer.cents)
    }
}
