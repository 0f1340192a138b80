package profile

import "slices"

// A Form says how the value of a key may be written.
type Form int

// The forms.
const (
	Quoted Form = iota // text in quotes
	Time               // text in quotes, or a bare 0
	Number             // a number, with or without quotes
	Bool               // true or false
	Set                // a number, text such as "0,2-5", or an array of those
	List               // text in quotes, or an array of it
)

// A syntax records how a value was written. The zero value means text in quotes.
type syntax struct {
	boolean bool
	number  bool // or a date
	array   bool
}

func (f Form) check(s Setting) error {
	takesNumber := f == Number || f == Set || (f == Time && slices.Equal(s.Values, []string{"0"}))
	switch {
	case s.syntax.boolean != (f == Bool):
		return s.Errorf("wrong type: true and false are for trace-mark, which takes nothing else")
	case s.syntax.number && !takesNumber:
		return s.Errorf("wrong type: it takes text in quotes, with any unit, not the number %s", s.Values[0])
	case s.syntax.array && f != Set && f != List:
		return s.Errorf("wrong type: it takes one value, not an array")
	}
	return nil
}
