! ptrkind's queries through iso_c_binding. Fortran 2018.
module ptrkind
  use, intrinsic :: iso_c_binding
  implicit none (type, external)
  private
  public :: ptrkind_is_host, ptrkind_is_device, ptrkind_query_attr, ptrkind_status_string, &
            ptrkind_version, ptrkind_text

  integer(c_int), parameter, public :: ptrkind_ok = 0
  character(*), parameter, public :: ptrkind_kind_names(0:4) = &
    [character(7) :: "unknown", "host", "pinned", "managed", "device"]

  type, bind(c), public :: ptrkind_attr
    integer(c_int8_t) :: kind, backend, flags, mpi_allocator
    integer(c_int32_t) :: device
    integer(c_int64_t) :: tag
  end type

  ! These take c_loc(buffer). Given the array itself, a compiler may pass a copy.
  interface
    logical(c_bool) function ptrkind_is_host(ptr) bind(c)
      import
      type(c_ptr), value :: ptr
    end function

    logical(c_bool) function ptrkind_is_device(ptr) bind(c)
      import
      type(c_ptr), value :: ptr
    end function

    integer(c_int) function ptrkind_query_attr(ptr, attr) bind(c)
      import
      type(c_ptr), value :: ptr
      type(ptrkind_attr), intent(out) :: attr
    end function

    type(c_ptr) function ptrkind_status_string(status) bind(c)
      import
      integer(c_int), value :: status
    end function

    type(c_ptr) function ptrkind_version() bind(c)
      import
    end function

    integer(c_size_t) function strlen(string) bind(c)
      import
      type(c_ptr), value :: string
    end function
  end interface

contains

  function ptrkind_text(string) result(text)
    type(c_ptr), intent(in) :: string
    character(:), allocatable :: text
    character(kind=c_char), pointer :: letters(:)

    call c_f_pointer(string, letters, [strlen(string)])
    allocate (character(size(letters)) :: text)
    text = transfer(letters, text)
  end function
end module
