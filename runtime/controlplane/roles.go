package controlplane

import (
	"context"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// aggregateRoles fills the built-in roles for people, as a cluster's controller manager does. Left empty, they could be
// bound by a controller that a real cluster refuses.
func (s *Server) aggregateRoles(ctx context.Context) error {
	roles := s.client.RbacV1().ClusterRoles()
	for _, name := range []string{"view", "edit", "admin"} { // each is a part of the next
		role, err := roles.Get(ctx, name, metav1.GetOptions{})
		if apierrors.IsNotFound(err) { // APIServerFlags have turned RBAC off
			return nil
		} else if err != nil {
			return fmt.Errorf("reading the role %s: %w", name, err)
		}
		parts, err := roles.List(ctx, metav1.ListOptions{LabelSelector: "rbac.authorization.k8s.io/aggregate-to-" + name + "=true"})
		if err != nil {
			return fmt.Errorf("listing the parts of the role %s: %w", name, err)
		}
		for _, part := range parts.Items {
			role.Rules = append(role.Rules, part.Rules...)
		}
		if _, err := roles.Update(ctx, role, metav1.UpdateOptions{}); err != nil {
			return fmt.Errorf("filling the role %s: %w", name, err)
		}
	}
	return nil
}
