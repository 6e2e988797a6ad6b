#include "engine/binder.h"

namespace vkpool {

std::optional<Failure> Binder::create(Suballocation& request) {
  if (request.handle != kNone) return std::nullopt;
  const Outcome<ResourceId> handle =
      handles_.create(resolver_[request.spec].description, resolver_.resource_of(request.spec));
  if (!handle) return handle.failure();
  request.handle = *handle;
  return std::nullopt;
}

std::optional<Failure> Binder::bind(Suballocation& request) {
  if (request.placement.is_view()) {
    request.handle = ledger_.views().find(request.placement.view())->handle;
    request.borrows_handle = true;
    device_.set_view_length(request.handle, resolver_.resource_of(request.spec).size);
    return std::nullopt;
  }
  if (request.handle == kNone) {
    if (const auto cached = handles_.take(resolver_[request.spec].description, request.placement)) {
      request.handle = *cached;
      return std::nullopt;
    }
    if (auto failure = create(request)) return failure;
  }
  return device_.bind(request.handle, ledger_.find(request.placement.block)->memory,
                      request.placement.offset);
}

void Binder::destroy(Suballocation& request) {
  const ResourceId handle = std::exchange(request.handle, kNone);
  if (handle != kNone && !request.borrows_handle) device_.destroy(handle);
  request.borrows_handle = false;
}

}  // namespace vkpool
