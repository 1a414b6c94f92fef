package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"regexp"
	"slices"
	"strconv"
	"syscall"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ctrlgen/ctrlgen/bench/internal/replica"
	"github.com/ctrlgen/ctrlgen/bench/internal/report"
)

func (b *bench) memory(ctx context.Context, into *report.Report) (err error) {
	c, err := b.emptyCluster(ctx)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, c.Stop()) }()
	sides := []side{
		{name: "podindex", dir: "examples/podindex/cmd/manager"}, tuned().with("--pods"), defaults().with("--pods"),
	}
	var idle [3]float64
	for i, s := range sides {
		idle[i], _, err = c.heap(ctx, s, 0)
		if err != nil {
			return fmt.Errorf("%s: %w", s.name, err)
		}
	}
	if err := inParallel(ctx, b.pods, c.createPod); err != nil {
		return err
	}
	const rounds = 3 // the heap hardly varies
	var each, peak [3][]float64
	for range rounds {
		for i, s := range sides {
			log.Printf("%s, %d Pods", s.name, b.pods)
			settled, highest, err := c.heap(ctx, s, b.pods)
			if err != nil {
				return fmt.Errorf("%s: %w", s.name, err)
			}
			each[i], peak[i] = append(each[i], (settled-idle[i])/float64(b.pods)), append(peak[i], (highest-idle[i])/1e6)
		}
	}
	heap := report.Paired(fmt.Sprintf("heap for each of %d cached Pods", b.pods), "bytes", each[0], each[1])
	heap.Default, heap.Target, heap.Met = new(report.Median(each[2])), "450 bytes", slices.Max(each[0]) <= 450
	into.Add(heap)
	listing := report.Paired("peak live heap while listing them", "MB", peak[0], peak[1])
	listing.Default = new(report.Median(peak[2]))
	listing.Target, listing.Met = "a quarter of the defaults'", slices.Max(peak[0]) <= slices.Min(peak[2])/4
	into.Add(listing)
	return nil
}

// heap returns a manager's live heap once it has been through all Pods, and the most that was live until then.
// The collector runs whenever the heap has grown by a twentieth, and stops the world so that its count is exact.
func (c *cluster) heap(ctx context.Context, s side, pods int) (settled, peak float64, err error) {
	r, err := c.start(ctx, s, "GOGC=5", "GODEBUG=gctrace=1,gcstoptheworld=1")
	if err != nil {
		return 0, 0, err
	}
	defer r.Stop(syscall.SIGKILL)
	if _, err := settle(ctx, r, pods); err != nil {
		return 0, 0, err
	}
	peak = peakLive(r.Lines())
	if peak == 0 {
		return 0, 0, errors.New("the collector's trace has a form that is not known here")
	}
	f, err := r.Footprint(ctx)
	if err != nil {
		return 0, 0, err
	}
	return f.HeapBytes, max(peak, f.HeapBytes), c.bench.saveProfile(ctx, r, "heap", s.name+".heap")
}

// peakLive reads the collector's trace. That cuts sizes down to whole MiB, so this gives the upper bound.
func peakLive(lines []replica.Line) (bytes float64) {
	live := regexp.MustCompile(`^gc \d+ .* \d+->\d+->(\d+) MB`)
	for _, line := range lines {
		if match := live.FindStringSubmatch(line.Text); match != nil {
			mebibytes, _ := strconv.ParseFloat(match[1], 64) // They are digits.
			bytes = max(bytes, (mebibytes+1)*(1<<20))
		}
	}
	return bytes
}

// createPod makes a running Pod that has two containers with ten variables each, on one of fifty nodes.
func (c *cluster) createPod(ctx context.Context, i int) error {
	pod := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{
			Name:   fmt.Sprintf("storefront-7d9c6b5f4-%05d", i),
			Labels: map[string]string{"app": "storefront", "pod-template-hash": "7d9c6b5f4"},
		},
		Spec: corev1.PodSpec{NodeName: fmt.Sprintf("node-%02d", i%50)},
	}
	for _, name := range []string{"server", "sidecar"} {
		container := corev1.Container{Name: name, Image: "example.com/shop/" + name + ":v1.2.3"}
		for n := range 10 {
			container.Env = append(container.Env, corev1.EnvVar{
				Name:  fmt.Sprint("SETTING_", n),
				Value: fmt.Sprint("the value of setting ", n),
			})
		}
		pod.Spec.Containers = append(pod.Spec.Containers, container)
	}
	pods := c.kube.CoreV1().Pods(namespace)
	pod, err := pods.Create(ctx, pod, metav1.CreateOptions{})
	if err != nil {
		return err
	}
	pod.Status.Phase, pod.Status.PodIP = corev1.PodRunning, fmt.Sprintf("10.%d.%d.%d", i>>16&255, i>>8&255, i&255)
	_, err = pods.UpdateStatus(ctx, pod, metav1.UpdateOptions{})
	return err
}
