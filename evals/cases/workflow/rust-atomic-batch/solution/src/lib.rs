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
        self.transfer_all(&[transfer]).map_err(|(_, error)| error)
    }

    pub fn transfer_all(&mut self, transfers: &[Transfer]) -> Result<(), (usize, Error)> {
        let mut draft = self.accounts.clone();
        for (index, transfer) in transfers.iter().enumerate() {
            transfer.apply(&mut draft).map_err(|error| (index, error))?;
        }
        self.accounts = draft;
        self.history.extend(transfers);
        Ok(())
    }
}

impl Transfer {
    fn apply(&self, accounts: &mut Accounts) -> Result<(), Error> {
        accounts.balance(self.from)?;
        accounts.balance(self.to)?;
        accounts.withdraw(self.from, self.cents)?;
        accounts.deposit(self.to, self.cents)
    }
}
