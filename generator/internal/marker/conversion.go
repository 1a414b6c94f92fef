package marker

// The names of the markers of a conversion.
const (
	ConversionName = "ctrlgen:conversion"
	ConvertName    = "ctrlgen:convert"
)

// Conversion holds the arguments of +ctrlgen:conversion.
type Conversion struct {
	Migrate bool  `marker:"migrate,optional" help:"have the leader rewrite all objects in the storage version, and then trim status.storedVersions. Default: false"`
	Test    *bool `marker:"test,optional" help:"check the round trips in the generated test. Default: true"`
}

// Convert holds the arguments of +ctrlgen:convert.
type Convert struct {
	Hub     string `marker:"hub,optional" help:"the hub's field: its key below the same parent, or its whole path, as in .spec.ports[].name. Default: the same key"`
	ToHub   string `marker:"toHub,optional" help:"an exported function of this package, from the field's type to that of the hub's. Default: none"`
	FromHub string `marker:"fromHub,optional" help:"the function for the way back. Default: none"`
}
