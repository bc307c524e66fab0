use ledger::{Error, Ledger, Transfer};

fn opened() -> Ledger {
    Ledger::new(&[(1, 100), (2, 0), (3, u64::MAX)])
}

fn pay(from: u32, to: u32, cents: u64) -> Transfer {
    Transfer { from, to, cents }
}

fn balances(ledger: &Ledger) -> [u64; 3] {
    [1, 2, 3].map(|id| ledger.balance(id).unwrap())
}

#[test]
fn a_failed_transfer_changes_nothing() {
    for (transfer, error) in [
        (pay(1, 9, 10), Error::UnknownAccount(9)),
        (pay(8, 9, 10), Error::UnknownAccount(8)),
        (pay(1, 9, 500), Error::UnknownAccount(9)),
        (pay(1, 3, 500), Error::InsufficientFunds),
        (pay(1, 1, 500), Error::InsufficientFunds),
        (pay(1, 3, 1), Error::Overflow),
    ] {
        let mut ledger = opened();
        assert_eq!(ledger.transfer(transfer), Err(error));
        assert_eq!(balances(&ledger), [100, 0, u64::MAX]);
        assert_eq!(ledger.history(), []);
    }
}

#[test]
fn a_transfer_to_the_same_account_keeps_its_balance() {
    let mut ledger = opened();
    assert_eq!(ledger.transfer(pay(1, 1, 40)), Ok(()));
    assert_eq!(ledger.transfer(pay(3, 3, 40)), Ok(()));
    assert_eq!(balances(&ledger), [100, 0, u64::MAX]);
    assert_eq!(ledger.history().len(), 2);
}

#[test]
fn a_batch_applies_whole_or_not_at_all() {
    let mut ledger = opened();
    let batch = [pay(1, 2, 100), pay(2, 1, 30)];
    assert_eq!(ledger.transfer_all(&batch), Ok(()));
    assert_eq!(ledger.transfer_all(&[]), Ok(()));
    assert_eq!(ledger.transfer_all(&[pay(1, 2, 20), pay(1, 2, 20), pay(9, 1, 1)]), Err((1, Error::InsufficientFunds)));
    assert_eq!(balances(&ledger), [30, 70, u64::MAX]);
    assert_eq!(ledger.history(), batch);
}
