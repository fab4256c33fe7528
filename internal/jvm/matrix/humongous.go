package matrix

import (
	"context"
	"fmt"
	"regexp"
	"strconv"

	"github.com/heaptap/heaptap/internal/jvm/jvmrun"
	"github.com/heaptap/heaptap/jvmversion"
)

// G1 pads a humongous object's last region with a filler. The JVM's histogram counts that filler
// if the object has only the one region, and in these JDKs as an int array.
var humongousFillersAreIntArrays = jvmversion.Range{From: 9, To: 11}

// humongousLength is Workload.HUMONGOUS. Each batch has an object array and a double array so long.
const humongousLength = 600_000

var regionSizeFlag = regexp.MustCompile(`-XX:G1HeapRegionSize=(\d+)`)

// subtractHumongousFillers takes the fillers behind the workload's humongous arrays out of the JVM's histogram.
func (t *Trial) subtractHumongousFillers(ctx context.Context, jvm jvmrun.Histogram) error {
	if t.which.Collector != jvmrun.G1 || !humongousFillersAreIntArrays.Contains(jvmversion.Version{Feature: t.which.JDK.Major}) {
		return nil
	}
	flags, err := t.Jcmd(ctx, "VM.flags")
	if err != nil {
		return err
	}
	match := regionSizeFlag.FindStringSubmatch(flags)
	if match == nil {
		return fmt.Errorf("the JVM's flags lack G1's region size: %.200q", flags)
	}
	regionSize, err := strconv.ParseUint(match[1], 10, 64)
	fillers, ints := humongousFillers(jvm["Workload$Humongous[]"], regionSize), jvm["int[]"]
	jvm["int[]"] = jvmrun.Count{Objects: ints.Objects - fillers.Objects, Bytes: ints.Bytes - fillers.Bytes}
	return err
}

// humongousFillers works out the fillers from the count of the object arrays.
func humongousFillers(objectArrays jvmrun.Count, regionSize uint64) (fillers jvmrun.Count) {
	batches := objectArrays.Objects
	if batches == 0 {
		return fillers
	}
	objectArraySize := objectArrays.Bytes / batches
	header := objectArraySize % humongousLength
	for _, size := range []uint64{objectArraySize, header + 8*humongousLength} {
		if regionSize/2 < size && size < regionSize {
			fillers = fillers.Plus(jvmrun.Count{Objects: batches, Bytes: batches * (regionSize - size)})
		}
	}
	return fillers
}
