package kube

import (
	"errors"
	"math"
	"strings"

	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/scalesync/scalesync/internal/policy"
)

var quantitySchema = &policy.Schema{Type: policy.Text, Parse: func(text string) (string, error) {
	text = strings.TrimSpace(text)
	_, err := parseQuantity(text)
	return text, err
}}

func parseQuantity(text string) (resource.Quantity, error) {
	// The parser would spend minutes on a huge exponent.
	if i := strings.IndexAny(text, "eE"); len(text) > 40 || i >= 0 && len(text)-i > 4 {
		return resource.Quantity{}, errors.New("it is out of range for a quantity")
	}
	quantity, err := resource.ParseQuantity(text)
	if err != nil {
		return resource.Quantity{}, errors.New("write a quantity such as 2, 500m, 1k or 256Mi; the suffix's letter case counts")
	}
	return quantity, nil
}

// compareQuantities orders two quantities. ok is false if either is not one.
func compareQuantities(a, b any, scale resource.Scale) (order int, ok bool) {
	x, errA := parseQuantity(policy.Dig[string](a))
	y, errB := parseQuantity(policy.Dig[string](b))
	if errA != nil || errB != nil {
		return 0, false
	}
	x.RoundUp(scale)
	y.RoundUp(scale)
	return x.Cmp(y), true
}

func sameQuantity(a, b string) bool {
	order, ok := compareQuantities(a, b, resource.Nano)
	return ok && order == 0
}

func amountOf(text string) (amount float64, ok bool) {
	quantity, err := parseQuantity(text)
	if err != nil {
		return 0, false
	}
	return quantity.AsFloat64Slow(), true
}

// amountsOf reads a map of quantities, which may be numbers.
func amountsOf(quantities policy.Spec) map[string]float64 {
	amounts := make(map[string]float64, len(quantities))
	for name, quantity := range quantities {
		if amount, ok := amountOf(policy.Show(quantity)); ok {
			amounts[name] = amount
		}
	}
	return amounts
}

// showAmount words the amounts of a resource: bytes as 512Mi, and others as plain numbers.
func showAmount(name string) func(float64) string {
	return func(amount float64) string {
		if (name == "memory" || name == "ephemeral-storage" || isHugePages(name)) && amount < math.MaxInt64/2 {
			return resource.NewQuantity(int64(amount), resource.BinarySI).String()
		}
		return policy.Show(amount)
	}
}
