package gcs

import (
	"cmp"
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"strconv"
	"time"

	"google.golang.org/api/googleapi"
	"google.golang.org/api/storage/v1"

	"chronicle/location/internal/driver"
)

type bucket struct {
	cfg     driver.Config
	objects *storage.ObjectsService
}

func (b *bucket) classify(err error) error {
	if err == nil {
		return nil
	}
	reply, ok := errors.AsType[*googleapi.Error](err)
	if !ok {
		return driver.FromTransport(err)
	}
	var code string
	if len(reply.Errors) > 0 {
		code = reply.Errors[0].Reason
	}
	return driver.FromStatus(reply.Code, code, reply.Header).
		Advise(b.cfg, "the role Storage Object Viewer (to write, Storage Object User)")
}

// classifyBucket is classify for a request that names no existing object.
func (b *bucket) classifyBucket(err error) error {
	if err = b.classify(err); driver.NoKey.Is(err) {
		return driver.NoBucket.Errorf("%v", err)
	}
	return err
}

func entryOf(o *storage.Object) driver.Entry {
	e := driver.Entry{Key: o.Name, Size: int64(o.Size), WriteID: o.Metadata[driver.WriteIDField]}
	e.ModTime, _ = time.Parse(time.RFC3339, o.Updated) // zero if the server keeps none
	if o.Generation != 0 {
		e.Version = strconv.FormatInt(o.Generation, 10)
	}
	return e
}

// generationOf is zero for no version, which to a write means "absent".
func generationOf(version string) (int64, error) {
	if version == "" {
		return 0, nil
	}
	generation, err := strconv.ParseInt(version, 10, 64)
	if err != nil {
		return 0, driver.Precondition.Errorf("no such generation")
	}
	return generation, nil
}

func (b *bucket) List(ctx context.Context, q driver.Query) (driver.Page, error) {
	call := b.objects.List(b.cfg.Bucket).Context(ctx).Prefix(q.Prefix).PageToken(q.Token).MaxResults(int64(cmp.Or(q.Limit, 1000))).
		Fields("nextPageToken", "prefixes", "items(name,size,generation,updated)")
	if q.Shallow {
		call.Delimiter("/")
	}
	out, err := call.Do()
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok && syntax.Offset <= 1 {
		return driver.Page{}, driver.Misconfigured.Errorf("the reply is no Cloud Storage listing; check the endpoint")
	} else if err != nil {
		return driver.Page{}, b.classifyBucket(err)
	}
	page := driver.Page{Next: out.NextPageToken}
	for _, o := range out.Items {
		page.Entries = append(page.Entries, entryOf(o))
	}
	for _, prefix := range out.Prefixes {
		page.Entries = append(page.Entries, driver.Entry{Key: prefix})
	}
	return page, nil
}

func (b *bucket) Stat(ctx context.Context, key string) (driver.Entry, error) {
	o, err := b.objects.Get(b.cfg.Bucket, key).Context(ctx).Do()
	if err != nil {
		return driver.Entry{}, b.classify(err)
	}
	return entryOf(o), nil
}

func (b *bucket) Get(ctx context.Context, r driver.Range) (driver.Reply, error) {
	generation, err := generationOf(r.Version)
	if err != nil {
		return driver.Reply{}, err
	}
	call := b.objects.Get(b.cfg.Bucket, r.Key).Context(ctx)
	if generation != 0 {
		call.IfGenerationMatch(generation)
	}
	if !r.Whole() {
		call.Header().Set("Range", r.Header())
	}
	out, err := call.Download()
	if err != nil {
		return driver.Reply{}, b.classify(err)
	}
	return driver.Reply{
		Body: out.Body, Version: out.Header.Get("X-Goog-Generation"),
		ContentRange: out.Header.Get("Content-Range"), Length: out.ContentLength,
	}, nil
}

// Put streams a body of any size in one request, which a retry starts again.
func (b *bucket) Put(ctx context.Context, u driver.Upload, send driver.Sender) (version string, err error) {
	body, err := driver.NewPart(u.Body)
	if err != nil {
		return "", err
	}
	generation, err := generationOf(u.Version)
	if err != nil {
		return "", err
	}
	object := &storage.Object{
		Name: u.Key, Md5Hash: base64.StdEncoding.EncodeToString(body.MD5), Metadata: map[string]string{driver.WriteIDField: u.WriteID},
	}
	err = send(func() error {
		call := b.objects.Insert(b.cfg.Bucket, object).Context(ctx).
			Media(body.Open(), googleapi.ChunkSize(0), googleapi.ContentType("application/octet-stream"))
		if u.Absent || u.Version != "" {
			call.IfGenerationMatch(generation)
		}
		out, err := call.Do()
		if err == nil {
			version = entryOf(out).Version
		}
		return b.classifyBucket(err)
	})
	return version, err
}

func (b *bucket) Delete(ctx context.Context, key string) error {
	return b.classify(b.objects.Delete(b.cfg.Bucket, key).Context(ctx).Do())
}
