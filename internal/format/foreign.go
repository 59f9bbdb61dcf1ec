package format

import (
	"slices"

	"chronicle/internal/format/scan"
)

// These tell the formats that we do not read yet, so that their files are
// skipped by name and never taken for a format that they resemble.

func isMiniSWEAgent(v scan.Value) bool {
	return v.Has("trajectory_format") || v.Has("messages") && v.Get("info").Has("exit_status")
}

func isSWEAgent(v scan.Value) bool {
	return v.Get("history").First().Has("role", "agent") || v.Get("trajectory").First().Has("action", "observation")
}

func isGeminiCLI(v scan.Value) bool { return v.Has("sessionId", "projectHash") }

func isOpenHands(v scan.Value) bool {
	isEvent := func(v scan.Value) bool {
		return v.Has("id", "source") && v.Any("action", "observation", "kind").Exists()
	}
	return isEvent(v) || slices.ContainsFunc(slices.Collect(v.Any("items", "history").Items()), isEvent)
}

func isOTLP(v scan.Value) bool {
	return v.Any("resourceSpans", "resourceLogs").Exists() || v.Get("batches").First().Has("resource")
}

func isShareGPT(v scan.Value) bool { return v.Get("conversations").First().Has("from", "value") }

func isInspect(v scan.Value) bool { return v.Has("version") && v.Get("eval").Has("task", "model") }
