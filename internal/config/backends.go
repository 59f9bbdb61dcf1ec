package config

// A Dataset may name any of the object stores.
import (
	_ "chronicle/location/azure"
	_ "chronicle/location/gcs"
	_ "chronicle/location/s3"
)
