#pragma once

#include <optional>
#include <utility>

#include "engine/handle_cache.h"
#include "engine/ledger.h"
#include "engine/spec_resolver.h"
#include "engine/suballocation.h"

namespace vkpool {

/// Makes, binds and recycles the buffer or image of each request. It decides no placement.
class Binder {
 public:
  Binder(Device& device, const Ledger& ledger, HandleCache& handles, const SpecResolver& resolver)
      : device_(device), ledger_(ledger), handles_(handles), resolver_(resolver) {}

  /// Creates an unbound handle for the request, unless it already has a handle.
  std::optional<Failure> create(Suballocation& request);
  /// Gives the request a handle that is bound at its placement, from the cache if possible.
  std::optional<Failure> bind(Suballocation& request);
  /// Keeps the request's handle for the next request of the same kind in the same place.
  void recycle(Suballocation& request) {
    if (request.handle == kNone) return;
    if (request.spec == kNone || request.borrows_handle) return destroy(request);
    handles_.keep(resolver_[request.spec].description, request.placement,
                  std::exchange(request.handle, kNone));
  }
  void destroy(Suballocation& request);

 private:
  Device& device_;
  const Ledger& ledger_;
  HandleCache& handles_;
  const SpecResolver& resolver_;
};

}  // namespace vkpool
