package profile

import "slices"

// A Form says which TOML types a profile may use for the value of a key.
type Form int

// The forms.
const (
	Quoted Form = iota // text in quotes
	Time               // text in quotes, or a bare 0
	Number             // a number, with or without quotes
	Bool               // true or false
	Set                // a number, text such as "0,2-5", or an array of numbers and texts
	List               // text in quotes, or an array of such texts
)

// A syntax records the TOML type that a value was written with. The zero value means text in quotes.
type syntax struct {
	boolean bool
	number  bool // the value, or an element of it, is a number or a date
	array   bool
}

// check returns an error if s was written with a type that f does not allow.
func (f Form) check(s Setting) error {
	takesNumber := f == Number || f == Set || (f == Time && slices.Equal(s.Values, []string{"0"}))
	switch {
	case f == Bool && !s.syntax.boolean:
		return s.Errorf("wrong type: it takes true or false, without quotes")
	case f != Bool && s.syntax.boolean:
		return s.Errorf("wrong type: it does not take true or false")
	case s.syntax.number && !takesNumber:
		return s.Errorf("wrong type: it takes text in quotes, with any unit, not the number %s", s.Values[0])
	case s.syntax.array && f != Set && f != List:
		return s.Errorf("wrong type: it takes one value, not an array")
	}
	return nil
}
