package table

import (
	"fmt"
	"math/bits"
	"reflect"
	"slices"
	"strings"

	wit "mrwasm/internal/wit/mrwasm_job_types"
)

// A Field is a part of a Go type that makes one column.
type Field struct {
	wit.Field
	Descending bool

	offset uintptr
	// goType is what is at the offset or, if the column is nullable, what that points to.
	goType reflect.Type
	goKind reflect.Kind
	form   form
}

// A form is how a value is laid out in Go's memory.
type form uint8

const (
	packed form = iota // A string or a slice of bytes.
	number             // An int64 or a float64, whose bits cross as they are.
	otherInteger
	boolean
)

// Fields lists the columns of T, and panics if a part of T cannot be one. Columns that no struct
// field names are called name.
func Fields[T any](name string) []Field {
	return flatten(Field{Field: wit.Field{Name: name}, goType: reflect.TypeFor[T]()})
}

// Declare describes fields to the host. Those that share a name are numbered.
func Declare(fields []Field) []wit.Field {
	total, seen := map[string]int{}, map[string]int{}
	for _, field := range fields {
		total[field.Name]++
	}
	declared := make([]wit.Field, len(fields))
	for i, field := range fields {
		declared[i] = field.Field
		if total[field.Name] > 1 {
			seen[field.Name]++
			declared[i].Name = fmt.Sprintf("%s_%d", field.Name, seen[field.Name])
		}
	}
	return declared
}

func flatten(whole Field) []Field {
	if whole.goType.Kind() != reflect.Struct {
		return []Field{leaf(whole)}
	}
	var fields []Field
	for i := range whole.goType.NumField() {
		member := whole.goType.Field(i)
		if member.Name != "_" && member.Tag.Get("mrwasm") != "-" {
			fields = append(fields, flatten(partOf(whole, member))...)
		}
	}
	return fields
}

func partOf(whole Field, member reflect.StructField) Field {
	part := whole
	part.Name, part.goType = member.Name, member.Type
	part.offset += member.Offset

	tag := strings.Split(member.Tag.Get("mrwasm"), ",")
	if tag[0] != "" {
		part.Name = tag[0]
	}
	for _, option := range tag[1:] {
		switch option {
		case "descending":
			part.Descending = !part.Descending
		case "inline":
			part.Name = whole.Name
		default:
			panic(fmt.Sprintf("mrwasm: the tag of %v.%s has the unknown option %q",
				whole.goType, member.Name, option))
		}
	}
	return part
}

var intKinds = []reflect.Kind{
	reflect.Int, reflect.Int8, reflect.Int16, reflect.Int32, reflect.Int64,
	reflect.Uint, reflect.Uint8, reflect.Uint16, reflect.Uint32, reflect.Uint64,
}

func leaf(field Field) Field {
	written := field.goType
	if written.Kind() == reflect.Pointer {
		field.Nullable, field.goType = true, written.Elem()
	}
	field.goKind = field.goType.Kind()
	switch {
	case field.goKind == reflect.String:
		field.Kind, field.form = wit.KindText, packed
	case field.goKind == reflect.Slice && field.goType.Elem().Kind() == reflect.Uint8:
		field.Kind, field.form = wit.KindBytes, packed
	case field.goKind == reflect.Int64 || field.goKind == reflect.Int && bits.UintSize == 64:
		field.Kind, field.form = wit.KindInt, number
	case slices.Contains(intKinds, field.goKind):
		field.Kind, field.form = wit.KindInt, otherInteger
	case field.goKind == reflect.Float64:
		field.Kind, field.form = wit.KindFloat, number
	case field.goKind == reflect.Bool:
		field.Kind, field.form = wit.KindBoolean, boolean
	default:
		panic(fmt.Sprintf("mrwasm: the column %q cannot be a %v: use a string, []byte, integer, "+
			"float64 or bool, a pointer to one, or a struct of those", field.Name, written))
	}
	return field
}
