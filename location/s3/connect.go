// Package s3 lets package location open s3:// URIs, on AWS and on compatible
// servers. Import it for that effect.
package s3

import (
	"cmp"
	"context"
	"errors"
	"os"

	"github.com/aws/aws-sdk-go-v2/aws"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/credentials/processcreds"
	"github.com/aws/aws-sdk-go-v2/credentials/ssocreds"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/smithy-go"
	"github.com/aws/smithy-go/logging"

	"chronicle/location/internal/driver"
)

func init() { driver.Backends["s3"] = driver.Backend{Complete: complete, Connect: connect} }

// load reads the standard AWS settings. It uses no network.
func load(ctx context.Context, cfg driver.Config) (aws.Config, error) {
	opts := []func(*config.LoadOptions) error{
		config.WithSharedConfigProfile(cfg.Profile),
		config.WithRegion(cfg.Region),
		config.WithDefaultRegion("us-east-1"),
		config.WithDefaultsMode(aws.DefaultsModeLegacy), // "auto" asks the metadata service
		config.WithLogger(logging.Nop{}),
	}
	if cfg.Anonymous {
		opts = append(opts, config.WithCredentialsProvider(aws.AnonymousCredentials{}))
	}
	return config.LoadDefaultConfig(ctx, opts...)
}

func complete(cfg driver.Config) driver.Config {
	if cfg.Endpoint != "" {
		return cfg
	}
	// Settings that do not load are reported by connect, if the bucket is used.
	if settings, err := load(context.Background(), driver.Config{Profile: cfg.Profile, Anonymous: true}); err == nil {
		cfg.Endpoint = driver.Value(s3.NewFromConfig(settings).Options().BaseEndpoint)
	}
	return cfg
}

func connect(ctx context.Context, cfg driver.Config) (driver.Driver, error) {
	settings, err := load(ctx, cfg)
	if missing, ok := errors.AsType[config.SharedConfigProfileNotExistError](err); ok {
		return nil, driver.Misconfigured.Errorf("there is no AWS profile %q; `aws configure list-profiles` shows those that exist", missing.Profile)
	} else if err != nil {
		return nil, driver.Misconfigured.Errorf("the AWS settings cannot be used; check the AWS_* variables and ~/.aws/config with `aws configure list`")
	}
	if !cfg.Anonymous {
		settings.Credentials = credentials{settings.Credentials, cmp.Or(cfg.Profile, os.Getenv("AWS_PROFILE"), "default")}
		if _, err := settings.Credentials.Retrieve(ctx); err != nil {
			return nil, err
		}
	}
	client, ok := settings.HTTPClient.(*awshttp.BuildableClient) // holds AWS_CA_BUNDLE
	if !ok {
		client = awshttp.NewBuildableClient()
	}
	b := &bucket{cfg: cfg, name: &cfg.Bucket}
	b.client.Store(s3.NewFromConfig(settings, func(o *s3.Options) {
		o.HTTPClient = driver.NewClient(client.GetTransport())
		o.Retryer, o.RetryMaxAttempts = aws.NopRetryer{}, 0
		o.BaseEndpoint, o.UsePathStyle = driver.Optional(cfg.Endpoint), cfg.Endpoint != ""
		// Uploads carry Content-MD5, which every server knows. The SDK's own
		// checksums need trailers that many do not.
		o.RequestChecksumCalculation = aws.RequestChecksumCalculationWhenRequired
		o.ResponseChecksumValidation = aws.ResponseChecksumValidationWhenRequired
	}))
	return b, nil
}

// credentials rewords the failures of the SDK's cached chain, at first use and
// at each renewal. The SDK's own words can quote a helper's output.
type credentials struct {
	chain   aws.CredentialsProvider
	profile string
}

func (c credentials) Retrieve(ctx context.Context) (aws.Credentials, error) {
	found, err := c.chain.Retrieve(ctx)
	if err == nil {
		return found, nil
	}
	if _, ok := errors.AsType[*processcreds.ProviderError](err); ok {
		return found, driver.Denied.Errorf("the credential_process of AWS profile %q failed; run it by hand to see why", c.profile)
	}
	if _, ok := errors.AsType[*ssocreds.InvalidTokenError](err); ok {
		return found, driver.Denied.Errorf("the SSO session of AWS profile %q has expired; run `aws sso login`", c.profile)
	}
	if refusal, ok := errors.AsType[smithy.APIError](err); ok {
		return found, driver.Denied.Errorf("AWS gave profile %q no credentials (%s); log in again, or check its role",
			c.profile, driver.Word(refusal.ErrorCode()))
	}
	return found, driver.Denied.Errorf("no AWS credentials found; set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, " +
		"choose a profile with --profile, run `aws sso login`, or use --anonymous for a public bucket")
}
