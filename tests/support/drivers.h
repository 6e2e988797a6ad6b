#pragma once

#include <memory>
#include <string>

#include "vulkan/instance.h"

namespace vkpool::test {

/// The driver that --driver names: "lavapipe" (the default), "lavapipe26", "swiftshader" or "gpu".
/// Making one points this process and its children at that driver alone.
class TestDriver {
 public:
  static inline std::string chosen = "lavapipe";

  TestDriver();

  bool found() const { return adapter_ != nullptr; }
  const std::string& name() const { return name_; }
  /// Whether it is a later lavapipe than Debian 12's.
  bool is_newer_lavapipe() const {
    return name_.starts_with("lavapipe") && !adapter_->info.driver.starts_with("Mesa 22");
  }
  /// It validates.
  Instance& instance() { return *instance_; }
  const Adapter& adapter() const { return *adapter_; }

 private:
  std::string name_;
  std::unique_ptr<Instance> instance_;
  const Adapter* adapter_ = nullptr;
};

}  // namespace vkpool::test

#define REQUIRE_DRIVER(driver) SKIP_UNLESS((driver).found(), "no " + (driver).name() + " driver")
