package resolve

import "github.com/ctrlgen/ctrlgen/generator/internal/model"

func (r *Resolver) checkReadiness(owner, b *model.Binding) {
	switch {
	case !b.Owns.Ready:
	case owner.Reconciles.Ready == "":
		r.diags.Errorf(b.At("ready"), "%s has no ready condition that could wait for a %s", owner.Of.Name, b.Of.Name).
			UnlessErrorAt(owner.Pos).
			Fix("add ready=Ready to +ctrlgen:reconciles, or remove this argument")
	case !b.Whole():
		r.diags.Errorf(b.At("ready"), "ready needs the whole %s, which this cache does not hold", b.Of.Name).
			Fix("remove it, or project and metadataOnly")
	}
}

func (r *Resolver) resolveAdoption(c *model.Controller, b *model.Binding) {
	args := b.Owns
	if args.AdoptFunc == "" {
		if args.Adopt && args.ByLabel {
			r.diags.Errorf(b.At("adopt"), "adopt changes nothing, for children that are linked by label go to a successor anyway").
				Fix("remove it")
		}
		return
	}
	if b.Has("adopt") && !args.Adopt {
		r.diags.Errorf(b.At("adopt"), "adoptFunc implies adopt").Fix("remove adopt=false or adoptFunc")
	}
	signature := "(owner " + describeValue(c.Reconciled()) + ", obj " + describeValue(b) + ") bool"
	b.Adopter = r.findFunction(c, args.AdoptFunc, b.At("adoptFunc"), signature, 2, 1)
}
