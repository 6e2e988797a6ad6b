#pragma once

#include <array>
#include <optional>
#include <string>
#include <string_view>

#include "core/options.h"
#include "vkpool/device.h"

namespace vkpool {

struct TorchSettings {
  static constexpr uint64_t kGrain = 512;
  /// Requests up to this size go to the small pool.
  static constexpr uint64_t kLargestSmall = kMB;
  /// These are the sizes of a pool's ordinary segments, and of its pages in an expandable one.
  static constexpr uint64_t kSmallSegment = 2 * kMB;
  static constexpr uint64_t kLargeSegment = 20 * kMB;

  /// Has an entry for each doubling of size from 1 MB to 64 GB.
  using Divisions = std::array<uint64_t, 16>;

  uint64_t max_split = kUnlimited;
  Divisions divisions{};
  std::optional<Ratio> collection_threshold;
  bool expandable = false;

  uint64_t round_size(uint64_t size) const;
  /// Returns true if `max_split` forbids this hole for a request of this size.
  bool is_oversize(uint64_t hole, uint64_t size) const {
    return size < max_split ? hole >= max_split : hole >= size + kLargeSegment;
  }
};

std::vector<OptionSpec> torch_options();
/// Throws an InputError.
TorchSettings read_torch_settings(const Options& options);

/// Returns the value of PYTORCH_ALLOC_CONF that is `conf` with the given options changed.
std::string change_conf(std::string_view conf, const Options& options);
/// Returns the options that `conf` sets. Those that are not modelled, or not valid, are left out.
Options options_in_conf(std::string_view conf);
/// Returns the keys of `conf` that the model does not read.
std::vector<std::string> unmodelled_keys(std::string_view conf);

}  // namespace vkpool
