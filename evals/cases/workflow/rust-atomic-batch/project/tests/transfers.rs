use ledger::{Error, Ledger, Transfer};

#[test]
fn a_transfer_moves_what_the_sender_has() {
    let mut ledger = Ledger::new(&[(1, 100), (2, 0)]);
    let transfer = Transfer { from: 1, to: 2, cents: 60 };
    assert_eq!(ledger.transfer(transfer), Ok(()));
    assert_eq!(ledger.transfer(transfer), Err(Error::InsufficientFunds));
    assert_eq!(ledger.balance(2), Ok(60));
}
