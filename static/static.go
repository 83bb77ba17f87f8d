// Package static embeds the style sheets, scripts and icon, and serves them
// compressed at addresses that change with their content.
package static

import (
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"embed"
	"encoding/hex"
	"io/fs"
	"mime"
	"net/http"
	"path"
	"strings"
	"sync"
	"time"
)

// Prefix is where Handler must be mounted.
const Prefix = "/static/"

// BaseCSS names the sheet that every page loads: the files of css/base in one.
const BaseCSS = "css/base.css"

//go:embed */* favicon.svg
var files embed.FS

type asset struct {
	plain   []byte
	version string
	gzipped func() []byte
}

// assets is built on first use, so that commands and instances that show no page pay nothing.
var assets = sync.OnceValue(func() map[string]asset {
	contents := map[string][]byte{}
	err := fs.WalkDir(files, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		data, err := files.ReadFile(name)
		if path.Dir(name) == "css/base" {
			name = BaseCSS
		}
		contents[name] = append(contents[name], data...)
		return err
	})
	if err != nil {
		panic(err) // embedded files cannot fail to be read
	}
	all := map[string]asset{}
	for name, data := range contents {
		sum := sha256.Sum256(data)
		all[name] = asset{data, hex.EncodeToString(sum[:6]), sync.OnceValue(func() []byte { return compress(data) })}
	}
	return all
})

func compress(data []byte) []byte {
	var out bytes.Buffer
	w := gzip.NewWriter(&out)
	_, _ = w.Write(data) // a buffer takes every write
	_ = w.Close()
	return out.Bytes()
}

// URL is the address of a file, such as "js/site.js".
func URL(name string) string { return Prefix + name + "?v=" + assets()[name].version }

// Text is the content of a file, for pages that must stand alone.
func Text(name string) string { return string(assets()[name].plain) }

// Handler serves the files. A browser may keep one for good if it asked for the current version.
func Handler() http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		name := strings.TrimPrefix(r.URL.Path, Prefix)
		file, found := assets()[name]
		if !found {
			http.NotFound(w, r)
			return
		}
		header, body := w.Header(), file.plain
		header.Set("Cache-Control", "no-cache")
		if r.URL.Query().Get("v") == file.version {
			header.Set("Cache-Control", "public, max-age=31536000, immutable")
		}
		header.Set("Content-Type", "text/plain; charset=utf-8")
		if kind := mime.TypeByExtension(path.Ext(name)); kind != "" {
			header.Set("Content-Type", kind)
		}
		header.Set("Vary", "Accept-Encoding")
		if strings.Contains(r.Header.Get("Accept-Encoding"), "gzip") {
			header.Set("Content-Encoding", "gzip")
			body = file.gzipped()
		}
		http.ServeContent(w, r, name, time.Time{}, bytes.NewReader(body))
	})
}
