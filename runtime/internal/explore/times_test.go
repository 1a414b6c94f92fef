package explore

import (
	"fmt"
	"testing"
	"time"
)

func TestATimeIsToldFromACounter(t *testing.T) {
	now := time.Date(2031, 5, 6, 7, 8, 9, 0, time.UTC)
	for _, at := range []time.Time{now, now.AddDate(0, 0, -30), now.AddDate(0, 0, 90), now.AddDate(10, 0, 0)} {
		for _, value := range []string{
			fmt.Sprint(at.Unix()), fmt.Sprint("backup-", at.UnixMilli()), fmt.Sprint(at.UnixNano()),
			at.Format("20060102150405"), at.Format("v2006-01-02-150405"), at.Format(time.Kitchen),
		} {
			if !readsAsTime(value, now) {
				t.Errorf("%s is not taken for a time", value)
			}
		}
	}
	for _, value := range []string{"7", "record-1042", "0000000042", "id-100001"} {
		if readsAsTime(value, now) {
			t.Errorf("%s is taken for a time", value)
		}
	}
}
