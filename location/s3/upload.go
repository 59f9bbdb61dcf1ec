package s3

import (
	"context"
	"encoding/base64"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"

	"chronicle/location/internal/driver"
)

// abortTimeout bounds the clearing up after a failed or cancelled upload.
const abortTimeout = 3 * time.Second

// sent runs one operation through send.
func sent[T any](b *bucket, send driver.Sender, operation func(*s3.Client) (T, error)) (out T, err error) {
	err = send(func() (err error) {
		out, err = call(b, operation)
		return err
	})
	return out, err
}

func contentMD5(p driver.Part) *string { return new(base64.StdEncoding.EncodeToString(p.MD5)) }

func ifNoneMatch(u driver.Upload) *string {
	if u.Absent {
		return new("*")
	}
	return nil
}

func (b *bucket) Put(ctx context.Context, u driver.Upload, send driver.Sender) (string, error) {
	parts, err := u.Parts()
	if err != nil {
		return "", err
	}
	if len(parts) > 1 {
		return b.putParts(ctx, u, parts, send)
	}
	out, err := sent(b, send, func(c *s3.Client) (*s3.PutObjectOutput, error) {
		return c.PutObject(ctx, &s3.PutObjectInput{
			Bucket: b.name, Key: &u.Key, Metadata: map[string]string{driver.WriteIDField: u.WriteID},
			Body: parts[0].Open(), ContentLength: new(parts[0].Size()), ContentMD5: contentMD5(parts[0]),
			IfNoneMatch: ifNoneMatch(u), IfMatch: driver.Quote[string](u.Version),
		})
	})
	if err != nil {
		return "", err
	}
	return driver.Unquote(out.ETag), nil
}

func (b *bucket) putParts(ctx context.Context, u driver.Upload, parts []driver.Part, send driver.Sender) (version string, err error) {
	if u.Absent {
		// This saves the upload, and some servers check no condition at its end.
		if err := send(func() error { _, err := b.Stat(ctx, u.Key); return err }); err == nil {
			return "", driver.Precondition.Errorf("the key exists")
		} else if !driver.NoKey.Is(err) {
			return "", err
		}
	}
	upload, err := sent(b, send, func(c *s3.Client) (*s3.CreateMultipartUploadOutput, error) {
		return c.CreateMultipartUpload(ctx, &s3.CreateMultipartUploadInput{
			Bucket: b.name, Key: &u.Key, Metadata: map[string]string{driver.WriteIDField: u.WriteID},
		})
	})
	if err != nil {
		return "", err
	}
	defer func() {
		if err != nil { // parts left behind are invisible, but billed
			ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), abortTimeout)
			defer cancel()
			_, _ = b.client.Load().AbortMultipartUpload(ctx, &s3.AbortMultipartUploadInput{Bucket: b.name, Key: &u.Key, UploadId: upload.UploadId})
		}
	}()
	done := make([]types.CompletedPart, len(parts))
	err = driver.EachPart(parts, func(i int, p driver.Part) error {
		number := new(int32(i + 1))
		out, err := sent(b, send, func(c *s3.Client) (*s3.UploadPartOutput, error) {
			return c.UploadPart(ctx, &s3.UploadPartInput{
				Bucket: b.name, Key: &u.Key, UploadId: upload.UploadId, PartNumber: number,
				Body: p.Open(), ContentLength: new(p.Size()), ContentMD5: contentMD5(p),
			})
		})
		if err == nil {
			done[i] = types.CompletedPart{PartNumber: number, ETag: out.ETag}
		}
		return err
	})
	if err != nil {
		return "", err
	}
	out, err := sent(b, send, func(c *s3.Client) (*s3.CompleteMultipartUploadOutput, error) {
		return c.CompleteMultipartUpload(ctx, &s3.CompleteMultipartUploadInput{
			Bucket: b.name, Key: &u.Key, UploadId: upload.UploadId, MultipartUpload: &types.CompletedMultipartUpload{Parts: done},
			IfNoneMatch: ifNoneMatch(u), IfMatch: driver.Quote[string](u.Version),
		})
	})
	if err != nil {
		return "", err
	}
	return driver.Unquote(out.ETag), nil
}
