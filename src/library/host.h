#pragma once

#include <functional>

#include "vkpool/pool.h"
#include "vulkan/context.h"

namespace vkpool {

/// The application that a pool lives in: its hooks, and the device that they first gave.
class Host {
 public:
  /// Holds the application's queue while it lives. Throws an InputError if the hooks return a
  /// different device or queue from the first time.
  class Lease {
   public:
    explicit Lease(const Host& host);
    Lease(const Lease&) = delete;
    Lease& operator=(const Lease&) = delete;
    ~Lease() { host_.release(); }

   private:
    const Host& host_;
  };

  /// Throws an InputError or a DeviceError.
  Host(const PoolOptions& options, const SparseBinding& sparse);
  Host(const Host&) = delete;
  Host& operator=(const Host&) = delete;

  Context& context() { return context_; }
  /// Throws as a `Lease` does.
  void require_same_device() const { const Lease lease(*this); }

 private:
  VulkanContext first_context() const;
  void release() const noexcept;

  std::function<VulkanContext()> acquire_;
  std::function<void()> release_;
  VulkanContext given_;
  /// The callbacks are copied so that the application's struct need not outlive the pool.
  VkAllocationCallbacks callbacks_;
  Adapter adapter_;
  Context context_;
};

}  // namespace vkpool
