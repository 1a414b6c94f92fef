package explanation

import "net/netip"

const (
	// Path is where a manager answers. The query has kind, name and perhaps namespace.
	Path = "/debug/explain"
	// AddressVariable is how `ctrlgen dev` sets the address. A flag would end a manager that does not know it.
	AddressVariable = "CTRLGEN_DEBUG_BIND_ADDRESS"
)

// IsLoopback reports whether a host, without its port, is this machine alone. It looks up no name.
func IsLoopback(host string) bool {
	ip, err := netip.ParseAddr(host)
	return host == "localhost" || err == nil && ip.IsLoopback()
}
