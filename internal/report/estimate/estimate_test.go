package estimate

import (
	"encoding/json"
	"math"
	"os"
	"slices"
	"testing"
)

// reference holds the values that testdata/reference.py works out with SciPy.
type reference struct {
	Means []struct {
		Name     string
		Tasks    [][]float64
		Mean     float64
		Interval Interval
	}
	Tests []struct {
		Name, Method string
		Differences  []float64
		P            float64
	}
	PassAtK []struct {
		N, Passed, K int
		Want         float64
	} `json:"pass_at_k"`
	AllOfSevenPass []Interval `json:"all_of_seven_pass"`
}

func load(t *testing.T) (r reference) {
	t.Helper()
	data, err := os.ReadFile("testdata/reference.json")
	if err == nil {
		err = json.Unmarshal(data, &r)
	}
	if err != nil || len(r.Means) == 0 || len(r.Tests) == 0 || len(r.PassAtK) == 0 {
		t.Fatalf("no reference values: %v", err)
	}
	return r
}

func near(a, b float64) bool { return math.Abs(a-b) < 1e-9 }

func TestMeanEqualsSciPy(t *testing.T) {
	for _, c := range load(t).Means {
		clusters := []Cluster{{}} // a task with no scored attempt changes nothing
		for _, task := range c.Tasks {
			cluster := Cluster{N: len(task)}
			for _, reward := range task {
				cluster.Sum += reward
			}
			clusters = append(clusters, cluster)
		}
		mean, interval := Mean(clusters)
		if !near(mean, c.Mean) || !near(interval[0], c.Interval[0]) || !near(interval[1], c.Interval[1]) {
			t.Errorf("%s: got %v %v, want %v %v", c.Name, mean, *interval, c.Mean, c.Interval)
		}
	}
}

func TestRateAtTheEdges(t *testing.T) {
	if mean, interval := Rate([]Cluster{{}}); !math.IsNaN(mean) || interval != nil {
		t.Errorf("nothing scored: got %v %v", mean, interval)
	}
	if mean, interval := Rate([]Cluster{{1, 4}}); mean != 0.25 || interval != nil {
		t.Errorf("one task: got %v %v", mean, interval)
	}
	if _, interval := Rate([]Cluster{{1, 1}, {0, 1}}); *interval != (Interval{0, 1}) {
		t.Errorf("two tasks: got %v", *interval)
	}
	if _, interval := Mean([]Cluster{{1e200, 1}, {0, 1}}); interval != nil {
		t.Errorf("an overflow: got %v", *interval)
	}
	low := load(t).AllOfSevenPass[0][0]
	if _, interval := Rate(slices.Repeat([]Cluster{{3, 3}}, 7)); !near(interval[0], low) || interval[1] != 1 {
		t.Errorf("all pass: got %v, want %v to 1", *interval, low)
	}
	if _, interval := Rate(slices.Repeat([]Cluster{{0, 3}}, 7)); interval[0] != 0 || !near(interval[1], 1-low) {
		t.Errorf("all fail: got %v, want 0 to %v", *interval, 1-low)
	}
}

func TestPassAtKEqualsSciPy(t *testing.T) {
	for _, c := range load(t).PassAtK {
		if got := PassAtK(c.N, c.Passed, c.K); !near(got, c.Want) {
			t.Errorf("%+v: got %v", c, got)
		}
	}
}

func TestPairedTestEqualsSciPy(t *testing.T) {
	for _, c := range load(t).Tests {
		allowed := 1e-9
		if c.Method == Seeded { // both sides sample: four standard errors
			allowed = 4 * math.Sqrt(c.P/100_000+2*c.P/400_000)
		}
		p, method := PairedTest(c.Differences)
		if method != c.Method || math.Abs(p-c.P) > allowed {
			t.Errorf("%s: got %v (%s), want %v (%s)", c.Name, p, method, c.P, c.Method)
		}
		slices.Reverse(c.Differences)
		if again, _ := PairedTest(c.Differences); again != p {
			t.Errorf("%s: %v in another order, %v before", c.Name, again, p)
		}
	}
}

func TestPairedTestOfManyPassRatesIsExact(t *testing.T) {
	// 4,000 differences of sizes 1/4 and 1/2, so the sum is all but normal.
	differences := append(slices.Repeat([]float64{0.25, -0.25, 0.5, -0.5}, 990), slices.Repeat([]float64{0.5}, 40)...)
	want := math.Erfc(20 / math.Sqrt(1980*0.0625+2020*0.25) / math.Sqrt2)
	if p, method := PairedTest(differences); method != Exact || math.Abs(p-want) > 0.01 {
		t.Errorf("got %v (%s), want about %v", p, method, want)
	}
}
