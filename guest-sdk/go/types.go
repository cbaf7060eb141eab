package mrwasm

// A Row is a key with its value. A later step's mapper can take one as its record.
type Row[K, V any] struct {
	Key   K `mrwasm:"key"`
	Value V `mrwasm:"value"`
}

// A Pair has the columns of First and then those of Second. It is the key of a [SecondarySort].
type Pair[A, B any] struct {
	First  A `mrwasm:",inline"`
	Second B `mrwasm:",inline"`
}

// PairOf makes a [Pair], and infers its types.
func PairOf[A, B any](first A, second B) Pair[A, B] {
	return Pair[A, B]{first, second}
}

// Desc has the columns of T. As a key, it sorts in descending order.
type Desc[T any] struct {
	Value T `mrwasm:",inline,descending"`
}

// DescOf makes a [Desc], and infers its type.
func DescOf[T any](value T) Desc[T] {
	return Desc[T]{value}
}
