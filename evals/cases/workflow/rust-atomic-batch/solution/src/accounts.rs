use crate::Error;
use std::collections::HashMap;

#[derive(Clone)]
pub struct Accounts(pub HashMap<u32, u64>);

impl Accounts {
    pub fn balance(&self, id: u32) -> Result<u64, Error> {
        self.0.get(&id).copied().ok_or(Error::UnknownAccount(id))
    }

    pub fn withdraw(&mut self, id: u32, cents: u64) -> Result<(), Error> {
        let left = self.balance(id)?.checked_sub(cents).ok_or(Error::InsufficientFunds)?;
        self.0.insert(id, left);
        Ok(())
    }

    pub fn deposit(&mut self, id: u32, cents: u64) -> Result<(), Error> {
        let sum = self.balance(id)?.checked_add(cents).ok_or(Error::Overflow)?;
        self.0.insert(id, sum);
        Ok(())
    }
}
