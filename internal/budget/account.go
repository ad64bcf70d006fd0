package budget

// pageSize is the unit of reservations, so that an account that grows by a few
// bytes at a time seldom locks the budget.
const pageSize = 4 << 10

// Account is the memory of one user of a [Budget]. It is not safe for concurrent
// use, and must be released. The zero Account is unlimited.
type Account struct {
	budget    *Budget
	class     Class
	isRequest bool
	allowance int
	size      int
	reserved  reservation
}

// NewAccount returns an empty account of a fixed class, without an allowance.
func (b *Budget) NewAccount(class Class) Account { return Account{budget: b, class: class} }

// NewRequestAccount returns an empty account whose class follows its size. Its
// first allowance bytes are free: the cost of its connection includes them.
func (b *Budget) NewRequestAccount(allowance int) Account {
	return Account{budget: b, class: SmallRequest, isRequest: true, allowance: allowance}
}

// GetSize returns the size of the last successful [Account.Resize].
func (a *Account) GetSize() int { return a.size }

// GetReservedSize returns the bytes that the account has reserved from the budget.
func (a *Account) GetReservedSize() int { return int(a.reserved.size) }

// Resize sets the account's size in bytes. An error leaves it unchanged, and
// is [ErrExhausted] or, if size can never fit, [ErrTooLarge].
// Shrinking never fails.
func (a *Account) Resize(size int) error {
	required := int64(max(size-a.allowance, 0)+pageSize-1) / pageSize * pageSize
	if required != a.reserved.size && a.budget != nil {
		next := reservation{a.class, required}
		// A shrinking account keeps its class, since the other may be at its limit.
		if required < a.reserved.size {
			next.class = a.reserved.class
		} else if a.isRequest && (required > MaxSmallRequest || a.reserved.size > 0 && a.reserved.class == LargeRequest) {
			next.class = LargeRequest
		}
		if err := a.budget.replaceReservation(a.reserved, next); err != nil {
			return err
		}
		a.reserved = next
	}
	a.size = size
	return nil
}

// Grow adds byteCount to the account's size. It fails as [Account.Resize] does.
func (a *Account) Grow(byteCount int) error { return a.Resize(a.size + byteCount) }

// Shrink lowers the account's size to at most size.
func (a *Account) Shrink(size int) { _ = a.Resize(min(size, a.size)) }

// Release empties the account, which can then be used again.
func (a *Account) Release() { a.Shrink(0) }
