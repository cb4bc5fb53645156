program classify
  use, intrinsic :: iso_c_binding, only: c_loc
  use ptrkind
  implicit none (type, external)
  real, allocatable, target :: field(:, :)
  type(ptrkind_attr) :: attr
  integer :: status

  allocate (field(100, 100))
  status = ptrkind_query_attr(c_loc(field), attr)
  if (status /= ptrkind_ok) error stop ptrkind_text(ptrkind_status_string(status))
  print '(*(a))', "ptrkind ", ptrkind_text(ptrkind_version()), ": ", &
    trim(ptrkind_kind_names(attr%kind)), " memory"
end program
