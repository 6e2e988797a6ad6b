#pragma once

#include <functional>
#include <optional>

#include "vkpool/pool.h"
#include "vulkan/context.h"

namespace vkpool {

struct HostOptions {
  /// Without this, `acquire` gives the context. With it, there need be no hooks and no queue.
  std::optional<VulkanContext> context{};
  std::function<VulkanContext()> acquire{};
  std::function<void()> release{};
  SparseBinding sparse{.fall_back = true};
  /// If this is set, it gives every function in place of the context, and Vulkan 1.0 is enough.
  FunctionLoader functions{};
};

/// The application that an allocator lives in: its device, and the hooks around its queue.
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
  explicit Host(const HostOptions& options);
  Host(const Host&) = delete;
  Host& operator=(const Host&) = delete;

  Context& context() { return context_; }
  const Context& context() const { return context_; }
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
