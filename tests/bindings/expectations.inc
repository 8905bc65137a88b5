! What the tests of the module check with. They declare `exec`, `device`, `stat` and `message`.

subroutine start_on_device()
    call sumac_create(exec, device, stat=stat, errmsg=message)
    if (stat /= sumac_success) then
        print '(2a, /, a)', trim(device), ': Skipped', trim(message)
        if (device == 'omp') error stop 1
        stop 77
    end if
end subroutine

subroutine expect(holds, what)
    logical, intent(in) :: holds
    character(*), intent(in) :: what

    if (.not. holds) error stop 'wrong: '//what
end subroutine

subroutine expect_refusal(words)
    character(*), intent(in) :: words

    call expect(stat == sumac_error_invalid_argument .and. index(message, words) > 0, &
                'no "'//words//'" in: '//trim(message))
end subroutine
