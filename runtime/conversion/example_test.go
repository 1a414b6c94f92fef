package conversion_test

import (
	"errors"
	"flag"
	"os"

	"github.com/ctrlgen/ctrlgen/runtime/conversion"
	"github.com/ctrlgen/ctrlgen/runtime/manager"
)

// A Widget's colour is its paint in v2, which also has a finish.
func Example() {
	widgets := conversion.Spec{
		Group: "shop.example.com", Kind: "Widget", Resource: "widgets", Hub: "v2",
		Spokes: []conversion.Spoke{{Name: "v1", Fields: []conversion.Field{
			{Spoke: conversion.Place{Path: []string{"spec", "colour"}}, Hub: conversion.Place{Path: []string{"spec", "paint"}}},
			{Hub: conversion.Place{Path: []string{"spec", "finish"}, Schema: `{"type":"string"}`}},
		}}},
	}
	os.Exit(manager.Main(flag.CommandLine, manager.Options{}, func(m *manager.Manager) error {
		return errors.Join(conversion.Declare(m.Group(), widgets), conversion.Serve(m.Group(), "shop-webhook"))
	}))
}
