# make            builds rms_norm.ptx, which runs on any card that akin supports
# make install    copies the module to FOLDER, which should be akind's kernels.folder
#
# A driver that is older than the toolkit cannot read its PTX. Then make rms_norm.cubin, which is
# for one ARCH, or rms_norm.fatbin, which is for all, and name that as the manifest's code.

NVCC ?= $(firstword $(shell command -v nvcc) /usr/local/cuda/bin/nvcc)
ARCH ?= native
FOLDER ?= /etc/akin/kernels

.PHONY: install clean

rms_norm.ptx: rms_norm.cu
	$(NVCC) --ptx -arch=compute_75 $< -o $@

rms_norm.cubin: rms_norm.cu
	$(NVCC) --cubin -arch=$(ARCH) -lineinfo -Xptxas -v $< -o $@

rms_norm.fatbin: rms_norm.cu
	$(NVCC) --fatbin -arch=all-major $< -o $@

install: rms_norm.ptx
	install -d $(FOLDER)
	install -m 644 *.kernel rms_norm.cu $$(ls *.ptx *.cubin *.fatbin 2>/dev/null) $(FOLDER)

clean:
	rm -f *.ptx *.cubin *.fatbin
