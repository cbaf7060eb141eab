package mrwasm

import (
	"fmt"
	"strconv"
	"time"

	"mrwasm/internal/host"
)

// A ParameterType is a type that a parameter can be parsed as.
type ParameterType interface {
	string | bool | int | int64 | uint64 | float64 | time.Duration
}

// Parameter parses the value of -D name=VALUE. It is an error for there to be none.
func Parameter[T ParameterType](name string) (T, error) {
	text, ok := host.Parameter(name)
	if !ok {
		var none T
		return none, fmt.Errorf("the parameter %s is missing: pass -D %[1]s=VALUE", name)
	}
	return parseParameter[T](name, text)
}

// ParameterOr is like [Parameter], with a value for when there is none.
func ParameterOr[T ParameterType](name string, fallback T) (T, error) {
	text, ok := host.Parameter(name)
	if !ok {
		return fallback, nil
	}
	return parseParameter[T](name, text)
}

// Parameters returns every parameter, by name.
func Parameters() map[string]string {
	return host.Parameters()
}

func parseParameter[T ParameterType](name, text string) (value T, err error) {
	switch target := any(&value).(type) {
	case *string:
		*target = text
	case *bool:
		*target, err = strconv.ParseBool(text)
	case *int:
		*target, err = strconv.Atoi(text)
	case *int64:
		*target, err = strconv.ParseInt(text, 10, 64)
	case *uint64:
		*target, err = strconv.ParseUint(text, 10, 64)
	case *float64:
		*target, err = strconv.ParseFloat(text, 64)
	case *time.Duration:
		*target, err = time.ParseDuration(text)
	}
	if err != nil {
		return value, fmt.Errorf("the parameter %s is not a valid %T: %w", name, value, err)
	}
	return value, nil
}
