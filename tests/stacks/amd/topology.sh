#!/usr/bin/env bash
# Writes the sysfs topology of one CPU and of GPUs that are joined by xGMI.
# Usage: topology.sh <folder> <GPUs> <1 if the kernel has its SVM interface, else 0>
set -euo pipefail
root=$1 gpus=$2 svm=$3

# put <file> <name> <value>...
put() {
  mkdir -p "$(dirname "$root/$1")"
  printf '%s %s\n' "${@:2}" >"$root/$1"
}

# link <from> <index> <to> <type> <weight>
link() {
  put "nodes/$1/io_links/$2/properties" node_from "$1" node_to "$3" type "$4" weight "$5" flags 1
}

pcie=2 xgmi=11 large_bar=1
put system_properties platform_oem 0 platform_id 0 platform_rev 0
put nodes/0/properties cpu_cores_count "$(nproc --all)" simd_count 0 mem_banks_count 1 \
  io_links_count "$gpus"
put nodes/0/mem_banks/0/properties heap_type 0 size_in_bytes $((64 << 30)) width 64 mem_clk_max 3200
echo 1 >"$root/generation_id"
echo 0 >"$root/nodes/0/gpu_id"
for ((n = 1; n <= gpus; ++n)); do
  put "nodes/$n/properties" cpu_cores_count 0 simd_count 32 mem_banks_count 1 caches_count 1 \
    io_links_count "$gpus" simd_id_base $((n << 20)) max_waves_per_simd 8 lds_size_in_kb 64 \
    wave_front_size 64 array_count 1 simd_arrays_per_engine 1 cu_per_simd_array 8 simd_per_cu 4 \
    max_slots_scratch_cu 32 gfx_target_version 90010 vendor_id 4098 device_id 29711 \
    location_id $((n << 12)) domain 0 drm_render_minor $((127 + n)) hive_id 7 \
    unique_id $((0xabc000 + n)) num_cp_queues 24 max_engine_clk_fcompute 1700 local_mem_size 0 \
    fw_version 100 num_xcc 1 capability $((0x2280 | svm << 27))
  put "nodes/$n/mem_banks/0/properties" heap_type $large_bar size_in_bytes $((64 << 30)) \
    width 4096 mem_clk_max 1600
  put "nodes/$n/caches/0/properties" processor_id_low $((n << 20)) level 1 size 16 \
    cache_line_size 64 type 9
  echo $((1000 + n)) >"$root/nodes/$n/gpu_id"
  link 0 $((n - 1)) $n $pcie 20
  link $n 0 0 $pcie 20
  for ((peer = 1, index = 1; peer <= gpus; ++peer)); do
    ((peer == n)) || link $n $((index++)) $peer $xgmi 15
  done
done
