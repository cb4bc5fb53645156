! The example's module, on the emulated CUDA driver.
program fortran_test
  use, intrinsic :: iso_c_binding
  use ptrkind
  implicit none (type, external)

  interface
    type(c_ptr) function allocate_device_memory(bytes) bind(c)
      import
      integer(c_size_t), value :: bytes
    end function
  end interface

  integer(c_int), parameter :: mixed = 31
  real, target :: on_host(10)
  real, pointer :: on_device(:)
  type(ptrkind_attr) :: attr

  call c_f_pointer(allocate_device_memory(4000_c_size_t), on_device, [1000])
  if (c_sizeof(attr) /= 16) error stop "the attr has the wrong size"
  if (ptrkind_query_attr(c_loc(on_device(500)), attr) /= ptrkind_ok) error stop "the query failed"
  if (ptrkind_kind_names(attr%kind) /= "device" .or. attr%device /= 0) error stop "wrong attr"
  if (.not. ptrkind_is_device(c_loc(on_device))) error stop "device memory is not device"
  if (ptrkind_is_host(c_loc(on_device))) error stop "device memory is host"
  if (.not. ptrkind_is_host(c_loc(on_host))) error stop "host memory is not host"
  if (ptrkind_text(ptrkind_status_string(mixed)) /= &
      "the range holds more than one kind of memory") error stop "wrong text"
end program
