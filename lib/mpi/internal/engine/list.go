package engine

// links is an item's place in a list. An item has one for each list that it can be in at once.
type links[T any] struct {
	item       *T
	prev, next *links[T]
}

// list is a ring of links, known by its oldest. It never allocates, and an empty one is one word.
type list[T any] struct{ head *links[T] }

func (l *list[T]) first() *T {
	if l.head == nil {
		return nil
	}
	return l.head.item
}

func (l *list[T]) push(item *T, at *links[T]) {
	at.item = item
	if l.head == nil {
		l.head, at.prev, at.next = at, at, at
		return
	}
	at.prev, at.next = l.head.prev, l.head
	at.prev.next, at.next.prev = at, at
}

func (l *list[T]) pushFront(item *T, at *links[T]) {
	l.push(item, at)
	l.head = at
}

func (l *list[T]) remove(at *links[T]) {
	switch {
	case at.next == at:
		l.head = nil
	case at == l.head:
		l.head = at.next
	}
	at.prev.next, at.next.prev = at.next, at.prev
	at.prev, at.next = nil, nil
}

func (l *list[T]) pop() *T {
	item := l.head.item
	l.remove(l.head)
	return item
}

// all yields the items, oldest first. The list must not change meanwhile.
func (l *list[T]) all(yield func(*T) bool) {
	for at := l.head; at != nil && yield(at.item) && at.next != l.head; {
		at = at.next
	}
}
