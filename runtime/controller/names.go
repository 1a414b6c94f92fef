package controller

// What the runtime stores on users' objects. Clusters hold these names, so
// they can never change.
const (
	// labelController marks a child, and narrows its cache on the server.
	labelController = "ctrlgen.dev/controller"
	// annotationOwner names the owner of a child that is linked by label. A
	// label's value is too short for a name.
	annotationOwner = "ctrlgen.dev/owner"
	// annotationApplied is a digest of the state that was last applied.
	annotationApplied = "ctrlgen.dev/applied"
	// managerPrefix and the controller's name make the default field manager.
	managerPrefix = "ctrlgen-"
	// reporterPrefix and the controller's name make an event's reportingController.
	reporterPrefix = "ctrlgen.dev/"
)
