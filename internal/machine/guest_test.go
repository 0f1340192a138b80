package machine

import (
	"strings"
	"testing"
)

func TestAVirtualMachineIsDetected(t *testing.T) {
	type files = map[string]string
	dmi := func(vendor, product string) files {
		return files{dmiDir + "sys_vendor": vendor, dmiDir + "product_name": product}
	}
	fadt := func(armBootFlags string) files {
		return files{"sys/firmware/acpi/tables/FACP": strings.Repeat("\x00", 129) + armBootFlags}
	}
	for name, c := range map[string]struct {
		files files
		want  string
	}{
		"x86 guest":         {files{"proc/cpuinfo": "flags: fpu hypervisor"}, "guest"},
		"x86 metal":         {files{"proc/cpuinfo": "flags: fpu"}, None},
		"virt board":        {files{"proc/device-tree/compatible": "linux,dummy-virt\x00"}, "guest"},
		"hypervisor node":   {files{"proc/device-tree/hypervisor/compatible": "xen,xen\x00"}, "guest"},
		"Raspberry Pi":      {files{"proc/device-tree/compatible": "raspberrypi,5-model-b\x00brcm,bcm2712\x00"}, Unknown},
		"Xen in sysfs":      {files{"sys/hypervisor/type": "xen"}, "guest"},
		"Xen":               {dmi("Xen", "HVM domU"), "guest"},
		"KVM":               {dmi("QEMU", "KVM Virtual Machine"), "guest"},
		"Hyper-V":           {dmi("Microsoft Corporation", "Virtual Machine"), "guest"},
		"Surface":           {dmi("Microsoft Corporation", "Surface Pro X"), Unknown},
		"VMware":            {dmi("VMware, Inc.", "VMware20,1"), "guest"},
		"Apple guest":       {dmi("Apple Inc.", "Apple Virtualization Generic Platform"), "guest"},
		"Mac":               {dmi("Apple Inc.", "Macmini9,1"), Unknown},
		"EC2 guest":         {dmi("Amazon EC2", "c7g.large"), "guest"},
		"EC2 metal":         {dmi("Amazon EC2", "c7g.metal"), None},
		"EC2 metal, sized":  {dmi("Amazon EC2", "c8g.metal-24xl"), None},
		"Google, of either": {dmi("Google", "Google Compute Engine"), Unknown},
		"hypervisor calls":  {fadt("\x03\x00"), "guest"},
		"firmware calls":    {fadt("\x01\x00"), Unknown},
		"short FADT":        {files{"sys/firmware/acpi/tables/FACP": "FACP"}, Unknown},
		"stolen time":       {files{"proc/stat": "cpu  1 2 3 4 5 6 7 8 0 0\ncpu0 1"}, "guest"},
		"no stolen time":    {files{"proc/stat": "cpu  1 2 3 4 5 6 7 0 9 9\ncpu0 1"}, Unknown},
	} {
		got := fakeRoot(t, c.files).Inspect(nil).Map()["virtualisation"]
		if got != c.want {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
	}
}
