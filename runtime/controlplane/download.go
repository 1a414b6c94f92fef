package controlplane

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"context"
	"crypto/sha512"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"sigs.k8s.io/yaml"
)

const (
	// officialArchives is where the Kubernetes project publishes the binaries that envtest uses.
	officialArchives = "https://github.com/kubernetes-sigs/controller-tools/releases/download"
	// mirrorVariable names a mirror of envtest's index, whose links lead to copies of the archives.
	mirrorVariable = "CTRLGEN_ENVTEST_INDEX"
	// maxDownload is several times the size of an archive. It keeps a wrong link from taking all memory.
	maxDownload = 512 << 20
	// downloadTimeout ends one that has stalled before go test does, which would not say why.
	downloadTimeout = 8 * time.Minute
)

// An index is the content of envtest-releases.yaml: links by version, and then by the archive's name.
type index struct {
	Releases map[string]map[string]struct {
		SelfLink string `json:"selfLink"`
	} `json:"releases"`
}

// fromOfficialArchive is the source of every binary but kube-controller-manager. It unpacks nothing before the archive
// has matched the pinned checksum, whether or not it came from a mirror.
func (f *finder) fromOfficialArchive(ctx context.Context, staging string) (string, error) {
	version := f.release.official
	want, ok := f.release.sums[platform]
	if !ok {
		return "", fmt.Errorf("there are no official binaries of Kubernetes %s for %s", version, platform)
	}
	link, err := f.link(ctx, platform)
	if err != nil {
		return "", err
	}
	fmt.Fprintf(f.progress, "downloading the official binaries of Kubernetes %s and etcd (once)\n", version)
	archive, err := download(ctx, link)
	if err != nil {
		return "", err
	}
	if got := fmt.Sprintf("%x", sha512.Sum512(archive)); got != want {
		return "", fmt.Errorf("%s is not the official archive: its SHA-512 checksum is %s, not %s", link, got, want)
	}
	if err := unpack(archive, staging); err != nil {
		return "", fmt.Errorf("unpacking %s: %w", link, err)
	}
	return staging, nil
}

// link returns the URL of a platform's archive.
func (f *finder) link(ctx context.Context, platform string) (string, error) {
	version := f.release.official
	name := "envtest-" + version + "-" + platform + ".tar.gz"
	mirror := os.Getenv(mirrorVariable)
	if mirror == "" {
		return f.archives + "/envtest-" + version + "/" + name, nil
	}
	data, err := download(ctx, mirror)
	if err != nil {
		return "", fmt.Errorf("$%s: %w", mirrorVariable, err)
	}
	var listed index
	if err := yaml.Unmarshal(data, &listed); err != nil {
		return "", fmt.Errorf("$%s: %s is not like envtest-releases.yaml: %w", mirrorVariable, mirror, err)
	}
	link := listed.Releases[version][name].SelfLink
	if link == "" {
		return "", fmt.Errorf("$%s: %s does not list %s: add it to the mirror", mirrorVariable, mirror, name)
	}
	return link, nil
}

func download(ctx context.Context, url string) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, downloadTimeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return nil, err
	}
	reply, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil, err
	}
	defer reply.Body.Close()
	if reply.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("downloading %s: %s", url, reply.Status)
	}
	data, err := io.ReadAll(io.LimitReader(reply.Body, maxDownload))
	if err != nil {
		return nil, fmt.Errorf("downloading %s: %w", url, err)
	}
	return data, nil
}

// unpack writes the binaries of a gzipped tar archive to dir, from whatever folder they have in it.
func unpack(archive []byte, dir string) error {
	unzipped, err := gzip.NewReader(bytes.NewReader(archive))
	if err != nil {
		return err
	}
	files := tar.NewReader(unzipped)
	for {
		header, err := files.Next()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
		name := strings.TrimSuffix(path.Base(header.Name), ".exe")
		if header.Typeflag != tar.TypeReg || !slices.Contains([]string{apiServerBinary, etcdBinary, kubectlBinary}, name) {
			continue
		}
		if err := writeExecutable(filepath.Join(dir, fileName(name)), files); err != nil {
			return err
		}
	}
}

func writeExecutable(name string, content io.Reader) error {
	file, err := os.OpenFile(name, os.O_CREATE|os.O_EXCL|os.O_WRONLY, 0o755)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, content)
	return errors.Join(err, file.Close())
}
