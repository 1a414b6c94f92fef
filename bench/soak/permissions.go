package main

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	authorizationv1 "k8s.io/api/authorization/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
)

// userName is that of the replicas' user, and of its role and binding.
const userName = "orders"

// newUser returns a user who has w.rules through a role that faults can edit.
func (w *world) newUser(ctx context.Context) (*rest.Config, error) {
	meta := metav1.ObjectMeta{Name: userName}
	binding := &rbacv1.ClusterRoleBinding{
		ObjectMeta: meta,
		RoleRef:    rbacv1.RoleRef{Kind: "ClusterRole", Name: userName},
		Subjects:   []rbacv1.Subject{{Kind: rbacv1.UserKind, Name: userName}},
	}
	if _, err := w.kube.RbacV1().ClusterRoleBindings().Create(ctx, binding, metav1.CreateOptions{}); err != nil {
		return nil, err
	}
	if err := w.permit(ctx, anyResource); err != nil {
		return nil, err
	}
	return w.server.User(ctx, userName)
}

func anyResource(string) bool { return true }

// permit leaves the replicas their rules on some resources, and waits until the server goes by that. It asks about the
// orders' status, so every change must revoke or grant that.
func (w *world) permit(ctx context.Context, keep func(resource string) bool) error {
	role := &rbacv1.ClusterRole{ObjectMeta: metav1.ObjectMeta{Name: userName}}
	for _, rule := range w.rules {
		rule.Resources = slices.DeleteFunc(slices.Clone(rule.Resources), func(name string) bool { return !keep(name) })
		if len(rule.Resources) > 0 {
			role.Rules = append(role.Rules, rule)
		}
	}
	review := &authorizationv1.SubjectAccessReview{Spec: authorizationv1.SubjectAccessReviewSpec{
		User: userName,
		ResourceAttributes: &authorizationv1.ResourceAttributes{
			Verb: "patch", Group: "soak.example.com", Resource: "orders", Subresource: "status",
		},
	}}
	return w.eventually(ctx, func() error {
		if _, err := w.kube.RbacV1().ClusterRoles().Update(ctx, role, metav1.UpdateOptions{}); err != nil {
			return err
		}
		answer, err := w.kube.AuthorizationV1().SubjectAccessReviews().Create(ctx, review, metav1.CreateOptions{})
		if err == nil && answer.Status.Allowed != keep("orders/status") {
			err = fmt.Errorf("the role of %s has not taken effect", userName)
		}
		return err
	})
}

// revokeRole leaves the replicas nothing but their lease.
func (w *world) revokeRole(ctx context.Context, r *rand.Rand) bool {
	w.outage.Lock()
	defer w.outage.Unlock()
	return w.must(w.permit(ctx, func(resource string) bool { return resource == "leases" })) &&
		sleep(ctx, upTo(r, 2*time.Second)) &&
		w.must(w.permit(ctx, anyResource))
}
